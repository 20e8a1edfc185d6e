import { formatList } from "../../reports/format.js";
import type { AgentRow, MachineRow } from "../../reports/shapes.js";
import { explainDrainWait } from "../../reports/words/agents.js";
import { Heading, Section } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { AgentLink, Badge, FrameworkLink, Name, Time } from "../parts/values.js";
import { UnlessHidden } from "../viewer.js";

const ANSWERS = [
  ["awaited", "Yet to answer"],
  ["declined", "Declined"],
  ["accepted", "Accepted"],
] as const;

function Agents({ hostname, ip, agents, near_misses }: MachineRow) {
  if (agents.length > 0)
    return (
      <span class="examples">
        {agents.map((agent) => (
          <AgentLink key={agent.id} agent={agent} />
        ))}
      </span>
    );
  // The agents of a machine that is down have left.
  if (hostname && ip && near_misses.length === 0) return <span class="quiet">None</span>;
  const meant = formatList(near_misses.map((agent) => `${agent.hostname} at ${agent.ip}`));
  return (
    <span class="bad">
      It matches no agent, which takes both a hostname and an IP.{meant && ` Nothing is done to ${meant}.`}
    </span>
  );
}

function Answers({ answers }: MachineRow) {
  return (
    <div>
      {ANSWERS.filter(([name]) => answers?.[name].length).map(([name, label]) => (
        <div key={name} class="examples">
          <span class="quiet">{label}</span>
          {answers?.[name].map((framework) => (
            <FrameworkLink key={framework.id} framework={framework} />
          ))}
        </div>
      ))}
    </div>
  );
}

export function MaintenancePage() {
  return (
    <>
      <Heading title="Maintenance" />
      <Section title="Scheduled windows">
        <ReportList<MachineRow>
          report="maintenance"
          noun="machines"
          states={["CURRENT", "COMING", "PAST"]}
          keyOf={({ hostname, ip }) => `${hostname} ${ip}`}
          empty={
            <UnlessHidden list="maintenance">
              Nothing is scheduled. <code>holdfast maintenance schedule</code> adds a machine.
            </UnlessHidden>
          }
          columns={() => [
            {
              heading: "Machine",
              kind: "name",
              cell: ({ hostname, ip }) => (
                <span>
                  <Name text={hostname ?? ""} /> <span class="quiet">{ip}</span>
                </span>
              ),
            },
            {
              heading: "Window",
              cell: ({ window, is_down }) => (
                <span>
                  <Badge state={window} /> <Badge state={is_down && "DOWN"} />
                </span>
              ),
            },
            { heading: "Starts", cell: ({ starts_at }) => <Time at={starts_at} /> },
            {
              heading: "Ends",
              cell: ({ ends_at }) => (ends_at === undefined ? "Never" : <Time at={ends_at} />),
            },
            { heading: "Agents", kind: "prose", cell: (machine) => <Agents {...machine} /> },
            { heading: "Frameworks' answers", kind: "prose", cell: (machine) => <Answers {...machine} /> },
          ]}
        />
      </Section>
      <Section title="Agents out of service">
        <ReportList<AgentRow>
          report="agents"
          noun="agents out of service"
          place="agents"
          scope={{ state: "OUT_OF_SERVICE" }}
          keyOf={({ id }) => id}
          empty="No agent is drained or deactivated."
          columns={() => [
            { heading: "Hostname", kind: "name", cell: (agent) => <AgentLink agent={agent} /> },
            { heading: "Service", cell: ({ service }) => <Badge state={service} /> },
            { heading: "State", cell: ({ state }) => <Badge state={state} /> },
            { heading: "Tasks left", kind: "number", cell: (agent) => agent.live_tasks + agent.hidden_tasks },
            { heading: "Waiting for", kind: "prose", cell: explainDrainWait },
          ]}
        />
      </Section>
    </>
  );
}
