import { formatCount, formatDuration } from "../../reports/format.js";
import { AGENT_SERVICES, AGENT_STATES, type AgentRow, type Page } from "../../reports/shapes.js";
import { allTasks, explainDrainWait, explainSilence } from "../../reports/words/agents.js";
import { WARNINGS } from "../../reports/words/operators.js";
import { call } from "../api.js";
import { useReport } from "../live.js";
import { Action } from "../parts/action.js";
import { MarkGone } from "../parts/awaited.js";
import { Facts, Heading, Section } from "../parts/layout.js";
import { ReportList } from "../parts/list.js";
import { LoadedOne } from "../parts/loaded.js";
import { SmallSplit, SplitCards } from "../parts/split.js";
import { asBar, asName, asNumber } from "../parts/table.js";
import { AgentLink, Ago, Badge } from "../parts/values.js";
import { useMay } from "../viewer.js";
import { Timeline } from "./history.js";
import { TaskList } from "./tasks.js";

export function AgentsPage() {
  return (
    <>
      <Heading title="Agents" />
      <ReportList<AgentRow>
        report="agents"
        noun="agents"
        states={[...AGENT_STATES, ...AGENT_SERVICES]}
        keyOf={({ id }) => id}
        empty="No agent has registered."
        columns={(now) => ({
          Hostname: asName((agent) => <AgentLink agent={agent} />),
          State: (agent) => <Standing agent={agent} now={now} />,
          Tasks: asNumber(({ live_tasks }) => formatCount(live_tasks)),
          CPUs: asBar(({ resources }) => <SmallSplit name="cpus" splits={resources} />),
          Memory: asBar(({ resources }) => <SmallSplit name="mem" splits={resources} />),
          Address: ({ address }) => address,
          Registered: ({ registered_at }) => <Ago time={registered_at} now={now} />,
        })}
      />
    </>
  );
}

function Standing({ agent: { state, service, since, silence }, now }: { agent: AgentRow; now: number }) {
  return (
    <span>
      <Badge state={silence ? "NOT_ANSWERING" : state} /> <Badge state={service} />{" "}
      {since !== undefined && <span class="quiet">for {formatDuration(now - since)}</span>}
    </span>
  );
}

export function AgentPage({ id = "" }: { id?: string }) {
  return (
    <LoadedOne live={useReport<Page<AgentRow>>("agents", { id })} noun="agent">
      {(agent, now) => (
        <>
          <Heading kind="Agent" title={agent.hostname} badges={<Standing agent={agent} now={now} />}>
            <AgentActions agent={agent} />
          </Heading>
          <Troubles agent={agent} now={now} />
          <Facts
            of={{
              Address: agent.address,
              Version: agent.version,
              Registered: <Ago time={agent.registered_at} now={now} />,
              "Confirms a shutdown":
                agent.confirmation === "asking" ? "When the master asks" : "By acknowledgement",
              "Written off in": agent.orphaned_at !== undefined && formatDuration(agent.orphaned_at - now),
              Attributes: Object.entries(agent.attributes)
                .map(([name, value]) => `${name}: ${value}`)
                .join(", "),
              Id: <code>{agent.id}</code>,
            }}
          />
          {Object.keys(agent.resources).length > 0 && (
            <Section title="Resources">
              <SplitCards splits={agent.resources} />
            </Section>
          )}
          <Section title="Tasks">
            <TaskList agent={id} />
          </Section>
          <Section title="History">
            <Timeline agent_id={id} />
          </Section>
        </>
      )}
    </LoadedOne>
  );
}

function Troubles({ agent, now }: { agent: AgentRow; now: number }) {
  const [silence, drainWait] = [explainSilence(agent, now), explainDrainWait(agent)];
  return (
    <>
      {silence && (
        <p class="notice bad">
          {silence.title}. {silence.detail}
        </p>
      )}
      {drainWait && <p class="notice held">{drainWait}</p>}
    </>
  );
}

function AgentActions({ agent }: { agent: AgentRow }) {
  const { hostname, state, service } = agent;
  const may = useMay();
  const agent_id = { value: agent.id };
  if (state === "GONE" || state === "LEFT") return null;
  return (
    <>
      {may.includes("drain") &&
        state !== "ORPHANED" &&
        (service === undefined || service === "DEACTIVATED") && (
          <Action
            label="Drain"
            question={`Drain ${hostname}, which has ${allTasks(agent)}?`}
            success={`Draining ${hostname}.`}
            warning={WARNINGS.drain}
            run={() => call({ type: "DRAIN_AGENT", drain_agent: { agent_id } })}
          />
        )}
      {may.includes("reactivate") && (service === "DRAINED" || service === "DEACTIVATED") && (
        <Action
          label="Reactivate"
          question={`Reactivate ${hostname}?`}
          warning="It is offered to frameworks again."
          success={`Reactivated ${hostname}.`}
          isHarmless
          run={() => call({ type: "REACTIVATE_AGENT", reactivate_agent: { agent_id } })}
        />
      )}
      <MarkGone agent={agent} />
    </>
  );
}
