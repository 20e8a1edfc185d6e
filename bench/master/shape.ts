/** The agents and tasks that the benchmark builds its cluster of. */
import { scalar } from "../../compat-tests/support/scheduler.js";
import type { AgentInfo, Offer, Resource, TaskInfo } from "../../src/wire/generated/mesos.js";

export const SCHEDULERS = 10;
/** On average. Each takes one cpu. */
export const TASKS_PER_AGENT = 20;

const TASK_MEM = 128;

export interface Shape {
  agent(index: number): Pick<AgentInfo, "resources" | "attributes">;
  /** What a scheduler launches on an offer. `nextSerial` never repeats itself. */
  tasksFor(offer: Offer, nextSerial: () => number): TaskInfo[];
  /** The `pool` attribute of the only agents that a scheduler wants, if it does not want all. */
  poolOf(index: number): string | undefined;
}

export const cpusIn = ({ resources }: Pick<Offer, "resources">) =>
  resources?.find(({ name }) => name === "cpus")?.scalar?.value ?? 0;

const ports = (...range: { begin: number; end: number }[]): Resource => ({
  name: "ports",
  type: "RANGES",
  ranges: { range },
});
const text = (name: string, value: string) => ({ name, type: "TEXT", text: { value } }) as const;
const poolOf = (index: number) => `pool-${index % SCHEDULERS}`;

/** Each scheduler has a tenth of the agents to itself, and fills each with one call. */
export const IDENTICAL: Shape = {
  agent: (index) => ({
    resources: [
      scalar("cpus", TASKS_PER_AGENT),
      scalar("mem", TASKS_PER_AGENT * TASK_MEM),
      scalar("disk", 100_000),
      ports({ begin: 31_000, end: 32_000 }),
    ],
    attributes: [text("pool", poolOf(index))],
  }),
  tasksFor: (offer, nextSerial) =>
    Array.from({ length: cpusIn(offer) }, () => ({
      name: "bench",
      task_id: { value: `task-${nextSerial()}` },
      agent_id: offer.agent_id,
      resources: [scalar("cpus", 1), scalar("mem", TASK_MEM)],
      command: { value: "sleep infinity" },
    })),
  poolOf,
};

const TASKS_PER_OFFER = 4;

/** No two agents or tasks are alike. A scheduler takes only a part of an offer, and leaves the rest to the others. */
export const VARIED: Shape = {
  agent(index) {
    const cpus = TASKS_PER_AGENT + ((index % 5) - 2) * TASKS_PER_OFFER;
    return {
      resources: [
        scalar("cpus", cpus),
        scalar("mem", cpus * TASK_MEM),
        scalar("disk", 100_000 + index),
        ports({ begin: 20_000 + index, end: 21_000 + index }),
      ],
      attributes: [text("rack", `rack-${index >> 5}`), text("serial", `SN${index}`)],
    };
  },
  tasksFor(offer, nextSerial) {
    const [first] = offer.resources?.find(({ name }) => name === "ports")?.ranges?.range?.slice(-1) ?? [];
    return Array.from({ length: Math.min(TASKS_PER_OFFER, cpusIn(offer)) }, (_, index) => {
      const serial = nextSerial();
      // With gaps, so that what is left of an agent's ports is many ranges.
      const port = Number(first?.begin) + 1 + index * 3;
      const [app, id] = [`app-${serial % 997}`, `app-${serial % 997}.instance-${serial}`];
      const settings = {
        APP: app,
        INSTANCE: id,
        PORT0: `${port}`,
        PORT1: `${port + 1}`,
        JAVA_OPTS: "-Xmx96m",
      };
      const labels = { app, team: `team-${serial % 13}`, revision: serial.toString(16).padStart(8, "0") };
      return {
        name: app,
        task_id: { value: id },
        agent_id: offer.agent_id,
        resources: [
          scalar("cpus", 1),
          // What is left over stays under the least that is offered.
          scalar("mem", TASK_MEM - (serial % 1000) / 1000),
          scalar("disk", 100 + (serial % 1009)),
          ports({ begin: port, end: port + 1 }),
        ],
        command: {
          value: `bin/${app} --port=${port}`,
          environment: { variables: Object.entries(settings).map(([name, value]) => ({ name, value })) },
        },
        labels: { labels: Object.entries(labels).map(([key, value]) => ({ key, value })) },
        health_check: { type: "HTTP", http: { port, path: `/${app}/health` }, interval_seconds: 10 },
      };
    });
  },
  poolOf: () => undefined,
};
