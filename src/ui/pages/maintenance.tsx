import { formatCounts, formatDuration, formatTime } from "../../reports/format.js";
import type { AgentRow } from "../../reports/shapes.js";
import type { ClusterStatus, Schedule } from "../../wire/generated/maintenance.js";
import type { MachineID, Unavailability } from "../../wire/generated/mesos.js";
import { get } from "../api.js";
import { useLive } from "../live.js";
import { Heading, Section } from "../parts/layout.js";
import { ReportList, WholeList } from "../parts/list.js";
import { Loaded } from "../parts/loaded.js";
import { AgentLink, Badge } from "../parts/values.js";
import { addressOf } from "../route.js";

interface Machine {
  readonly id: MachineID;
  readonly window: Unavailability;
  readonly isDown: boolean;
  /** How many frameworks have given each answer to its inverse offers. */
  readonly answers: Readonly<Record<string, number>>;
}

const ANSWERS = { ACCEPT: "ACCEPTED", DECLINE: "DECLINED", UNKNOWN: "YET_TO_ANSWER" };

const keyOf = ({ hostname = "", ip = "" }: MachineID) => `${hostname.toLowerCase()} ${ip}`;
const secondsOf = ({ nanoseconds }: Unavailability["start"]) => Number(nanoseconds) / 1e9;

async function loadMachines(signal: AbortSignal): Promise<Machine[]> {
  const { windows = [] } = await get<Schedule>("maintenance/schedule", signal);
  const status = await get<ClusterStatus>("maintenance/status", signal);
  const down = new Set(status.down_machines?.map(keyOf));
  const statuses = new Map(status.draining_machines?.map(({ id, statuses }) => [keyOf(id), statuses]));
  const machines = windows.flatMap(({ machine_ids = [], unavailability }) =>
    machine_ids.map((id) => {
      const answers: Record<string, number> = {};
      for (const { status } of statuses.get(keyOf(id)) ?? [])
        answers[ANSWERS[status]] = (answers[ANSWERS[status]] ?? 0) + 1;
      return { id, window: unavailability, isDown: down.has(keyOf(id)), answers };
    }),
  );
  return machines.sort((a, b) => secondsOf(a.window.start) - secondsOf(b.window.start));
}

export function MaintenancePage() {
  return (
    <>
      <Heading title="Maintenance" />
      <Section title="Scheduled windows">
        <Loaded live={useLive("machines", loadMachines)}>
          {(machines) => (
            <WholeList
              noun="machines"
              rows={machines}
              keyOf={({ id }) => keyOf(id)}
              textOf={({ id }) => keyOf(id)}
              empty={
                <>
                  Nothing is scheduled. Post a schedule to <code>/maintenance/schedule</code>.
                </>
              }
              columns={[
                {
                  heading: "Machine",
                  kind: "name",
                  cell: ({ id }) => (
                    <a href={addressOf("agents", { search: id.hostname ?? id.ip })}>{id.hostname ?? id.ip}</a>
                  ),
                },
                { heading: "IP", cell: ({ id }) => id.ip },
                { heading: "Mode", cell: ({ isDown }) => <Badge state={isDown ? "DOWN" : "SCHEDULED"} /> },
                { heading: "Starts", cell: ({ window }) => formatTime(secondsOf(window.start)) },
                {
                  heading: "Lasts",
                  cell: ({ window }) =>
                    window.duration ? formatDuration(secondsOf(window.duration)) : "for ever",
                },
                { heading: "Frameworks' answers", cell: ({ answers }) => formatCounts(answers) },
              ]}
            />
          )}
        </Loaded>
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
            { heading: "Tasks left", kind: "number", cell: ({ live_tasks }) => live_tasks },
          ]}
        />
      </Section>
    </>
  );
}
