import { formatList } from "../../reports/format.js";
import type { AgentRow, MachineRow } from "../../reports/shapes.js";
import { explainDrainWait } from "../../reports/words/agents.js";
import { Heading, Section } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { asName, asNumber, asProse } from "../parts/table.js";
import { AgentLink, AgentLinks, Badge, FrameworkLink, Name, Time } from "../parts/values.js";
import { UnlessHidden } from "../viewer.js";

const ANSWERS = [
  ["awaited", "Yet to answer"],
  ["declined", "Declined"],
  ["accepted", "Accepted"],
] as const;

function Agents({ hostname, ip, agents, near_misses }: MachineRow) {
  if (agents.length > 0) return <AgentLinks agents={agents} />;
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
          columns={() => ({
            Machine: asName(({ hostname, ip }) => (
              <span>
                <Name text={hostname ?? ""} /> <span class="quiet">{ip}</span>
              </span>
            )),
            Window: ({ window, is_down }) => (
              <span>
                <Badge state={window} /> <Badge state={is_down && "DOWN"} />
              </span>
            ),
            Starts: ({ starts_at }) => <Time at={starts_at} />,
            Ends: ({ ends_at }) => (ends_at === undefined ? "Never" : <Time at={ends_at} />),
            Agents: asProse((machine) => <Agents {...machine} />),
            "Frameworks' answers": asProse((machine) => <Answers {...machine} />),
          })}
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
          columns={() => ({
            Hostname: asName((agent) => <AgentLink agent={agent} />),
            Service: ({ service }) => <Badge state={service} />,
            State: ({ state }) => <Badge state={state} />,
            "Tasks left": asNumber((agent) => agent.live_tasks + agent.hidden_tasks),
            "Waiting for": asProse(explainDrainWait),
          })}
        />
      </Section>
    </>
  );
}
