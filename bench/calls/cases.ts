/** Every call and read whose work follows its own size or the cluster's. They run in this order on one master. */

import assert from "node:assert/strict";
import { once } from "node:events";
import { gzipSync } from "node:zlib";
import { openCall, SMALL } from "../../compat-tests/support/operator.js";
import { SCHEDULER_PATH, scalar } from "../../compat-tests/support/scheduler.js";
import type { StockAgent } from "../../compat-tests/support/stock-agent.js";
import { waitFor } from "../../compat-tests/support/wait.js";
import { ReregisterSlaveMessage } from "../../src/wire/generated/internal.js";
import type { Offer_Operation, Resource, TaskState } from "../../src/wire/generated/mesos.js";
import { Call } from "../../src/wire/generated/scheduler.js";
import { MediaType } from "../../src/wire/media.js";
import { encode } from "../../src/wire/protobuf.js";
import { type Act, type Rig, taskOn, USUAL } from "./rig.js";

export type Case = readonly [name: string, prepare: (rig: Rig) => Act | Promise<Act>];

const PATHS = [
  ..."state state-summary frameworks slaves tasks?limit=1000000 roles quota weights".split(" "),
  ..."maintenance/schedule maintenance/status metrics/snapshot metrics".split(" "),
  ..."overview agents frameworks tasks history maintenance removals held"
    .split(" ")
    .map((name) => `holdfast/${name}`),
];

const READS =
  "STATE AGENTS FRAMEWORKS EXECUTORS TASKS OPERATIONS ROLES WEIGHTS QUOTA METRICS MAINTENANCE_STATUS";

const taskIds = (rig: Rig) =>
  rig.times("agents").flatMap((agent) =>
    Array.from({ length: USUAL.tasksPerAgent }, (_, task) => ({
      task_id: { value: `task-${agent}-${task}` },
    })),
  );

/** All but the first, which is to be drained. */
const machines = (rig: Rig) =>
  rig
    .times("agents")
    .slice(1)
    .map((index) => ({ hostname: `agent-${index}`, ip: "127.0.0.1" }));

const atOnce = (acts: readonly Act[]) => () => Promise.all(acts.map((act) => act()));

/** Ends once the scheduler has read an answer for every task. */
function answered(rig: Rig, act: Act): Act {
  const { events } = rig.scheduler;
  const enough = events.length + taskIds(rig).length;
  return () => Promise.all([act(), waitFor("the answers", () => events.length >= enough)]);
}

/** One ACCEPT, by a framework of its own, on a large agent of its own. */
function accepting(
  role: string,
  operations: (rig: Rig, agent: StockAgent, frameworkId: string) => Offer_Operation[],
): Case[1] {
  return async (rig) => {
    const ports = { name: "ports", type: "RANGES", ranges: { range: [{ begin: 1, end: 65_000 }] } } as const;
    const all = [scalar("cpus", 1e4), scalar("mem", 1e6), scalar("disk", 1e6), ports];
    const agent = await rig.addAgent(inRole(role, ...all));
    const capabilities = [{ type: "MULTI_ROLE" }, { type: "RESERVATION_REFINEMENT" }] as const;
    const scheduler = await rig.subscribe({ roles: [`${role}/a`], capabilities });
    const offer = await waitFor("the offer", () =>
      scheduler.offers.find((each) => each.agent_id.value === agent.id.value),
    );
    const act = rig.call(scheduler, {
      type: "ACCEPT",
      accept: { offer_ids: [offer.id], operations: operations(rig, agent, scheduler.frameworkId) },
    });
    return async () => {
      await act();
      assert.deepEqual(
        scheduler.updates.find(({ source }) => source === "SOURCE_MASTER"),
        undefined,
      );
    };
  };
}

const inRole = (role: string, ...resources: Resource[]): Resource[] =>
  resources.map((each) => ({ ...each, reservations: [{ type: "STATIC", role }] }));

const launch = (
  rig: Rig,
  agent: StockAgent,
  resourcesOf: (index: number) => Resource[],
): Offer_Operation[] => [
  {
    type: "LAUNCH",
    launch: {
      task_infos: rig.times("launches").map((index) => taskOn(agent, `t${index}`, resourcesOf(index))),
    },
  },
];

const onePort = (port: number): Resource => ({
  name: "ports",
  type: "RANGES",
  ranges: { range: [{ begin: port, end: port }] },
});

const call = (make: (rig: Rig) => Call) => (rig: Rig) => rig.call(rig.scheduler, make(rig));

const SCHEDULER_CASES: readonly Case[] = [
  ["RECONCILE of all", (rig) => answered(rig, rig.call(rig.scheduler, { type: "RECONCILE", reconcile: {} }))],
  [
    "RECONCILE of all, 100 at once",
    (rig) =>
      answered(rig, atOnce(Array(100).fill(rig.call(rig.scheduler, { type: "RECONCILE", reconcile: {} })))),
  ],
  [
    "RECONCILE of each by name",
    (rig) =>
      answered(rig, rig.call(rig.scheduler, { type: "RECONCILE", reconcile: { tasks: taskIds(rig) } })),
  ],
  [
    "RECONCILE of each by name, in protobuf and zipped",
    (rig) => {
      const framework_id = { value: rig.scheduler.frameworkId };
      const body = gzipSync(
        encode(Call, { type: "RECONCILE", framework_id, reconcile: { tasks: taskIds(rig) } }),
      );
      const headers = {
        ...rig.scheduler.headers,
        "Content-Type": MediaType.protobuf,
        "Content-Encoding": "gzip",
      };
      return answered(rig, () => rig.request(SCHEDULER_PATH, headers, body));
    },
  ],
  [
    "RECONCILE_OPERATIONS",
    call((rig) => ({
      type: "RECONCILE_OPERATIONS",
      reconcile_operations: {
        operations: rig.times("launches").map((index) => ({ operation_id: { value: `o${index}` } })),
      },
    })),
  ],
  [
    "KILL, 100 at once",
    (rig) =>
      atOnce(
        taskIds(rig)
          .slice(0, 100)
          .map((kill) => rig.call(rig.scheduler, { type: "KILL", kill })),
      ),
  ],
  [
    "DECLINE of every offer",
    call((rig) => ({
      type: "DECLINE",
      decline: { offer_ids: rig.scheduler.offers.map(({ id }) => id), filters: { refuse_seconds: 3600 } },
    })),
  ],
  ["REVIVE", call(() => ({ type: "REVIVE" }))],
  [
    "UPDATE_FRAMEWORK",
    call((rig) => ({
      type: "UPDATE_FRAMEWORK",
      update_framework: {
        framework_info: {
          user: "bench",
          name: "renamed",
          checkpoint: true,
          id: { value: rig.scheduler.frameworkId },
        },
      },
    })),
  ],
  [
    "ACCEPT of tasks",
    accepting("plain", (rig, agent) => launch(rig, agent, () => inRole("plain", ...SMALL))),
  ],
  [
    "ACCEPT of tasks with a port each, none adjacent",
    accepting("ports", (rig, agent) =>
      launch(rig, agent, (index) => inRole("ports", ...SMALL, onePort(2 * index + 1))),
    ),
  ],
  [
    "ACCEPT of one task with many variables",
    accepting("large", (rig, agent) => {
      const variables = rig.times("launches").map((index) => ({ name: `V${index}`, value: "x".repeat(100) }));
      const command = { value: "true", environment: { variables } };
      const task = { ...taskOn(agent, "t", inRole("large", ...SMALL)), command };
      return [{ type: "LAUNCH", launch: { task_infos: [task] } }];
    }),
  ],
  [
    "ACCEPT of task groups",
    accepting("pods", (rig, agent, frameworkId) =>
      rig.times("launches").map((index) => ({
        type: "LAUNCH_GROUP",
        launch_group: {
          executor: {
            type: "DEFAULT",
            executor_id: { value: `e${index}` },
            framework_id: { value: frameworkId },
            resources: inRole("pods", scalar("cpus", 0.1), scalar("mem", 32), scalar("disk", 1)),
          },
          task_group: { tasks: [taskOn(agent, `t${index}`, inRole("pods", ...SMALL))] },
        },
      })),
    ),
  ],
  [
    "ACCEPT of RESERVEs",
    accepting("reserves", (rig) =>
      rig.times("operations").map((index) => {
        const labels = { labels: [{ key: "id", value: String(index) }] };
        const reservations = [
          { type: "STATIC", role: "reserves" },
          { type: "DYNAMIC", role: "reserves/a", labels },
        ] as const;
        return { type: "RESERVE", reserve: { resources: [{ ...scalar("cpus", 1), reservations }] } };
      }),
    ),
  ],
  [
    "ACCEPT of CREATEs",
    accepting("creates", (rig) =>
      rig.times("operations").map((index) => {
        const disk = {
          persistence: { id: `v${index}` },
          volume: { container_path: "data", mode: "RW" },
        } as const;
        return { type: "CREATE", create: { volumes: inRole("creates", { ...scalar("disk", 1), disk }) } };
      }),
    ),
  ],
];

const cpus = (value: number) => new Map([["cpus", { value }]]);

const OPERATOR_CASES: readonly Case[] = [
  [
    "UPDATE_QUOTA",
    (rig) =>
      rig.operate({
        type: "UPDATE_QUOTA",
        update_quota: {
          quota_configs: rig
            .times("roles")
            .map((index) => ({ role: `role-${index}`, guarantees: cpus(0.1), limits: cpus(8) })),
        },
      }),
  ],
  [
    "UPDATE_WEIGHTS",
    (rig) =>
      rig.operate({
        type: "UPDATE_WEIGHTS",
        update_weights: {
          weight_infos: rig.times("roles").map((index) => ({ role: `role-${index}`, weight: 2 })),
        },
      }),
  ],
  [
    "UPDATE_MAINTENANCE_SCHEDULE",
    (rig) =>
      rig.operate({
        type: "UPDATE_MAINTENANCE_SCHEDULE",
        update_maintenance_schedule: {
          schedule: {
            windows: [{ machine_ids: machines(rig), unavailability: { start: { nanoseconds: 0 } } }],
          },
        },
      }),
  ],
  [
    "SUBSCRIBE with every role",
    (rig) => () =>
      rig.subscribe({
        roles: rig.times("roles").map((index) => `role-${index}`),
        capabilities: [{ type: "MULTI_ROLE" }],
      }),
  ],
  [
    "SUPPRESS and REVIVE of every role, 20 at once",
    async (rig) => {
      const roles = rig.times("roles").map((index) => `idle-${index}`);
      const scheduler = await rig.subscribe({ roles, capabilities: [{ type: "MULTI_ROLE" }] });
      await rig.settle(scheduler);
      return atOnce(
        Array.from({ length: 20 }, (_, index) =>
          rig.call(scheduler, { type: index % 2 ? "REVIVE" : "SUPPRESS" }),
        ),
      );
    },
  ],
  ...PATHS.map((path): Case => [`/${path}`, (rig) => () => rig.request(`/${path}`)]),
  ...["why", "reservations", "awaited"].map(
    (name): Case => [
      `/holdfast/${name}`,
      (rig) => () => rig.request(`/holdfast/${name}?framework_id=${rig.scheduler.frameworkId}`),
    ],
  ),
  ...READS.split(" ").map(
    (name): Case => [
      `GET_${name}`,
      (rig) => rig.operate({ type: `GET_${name}` as "GET_STATE", get_metrics: {} }),
    ],
  ),
  ["GET_STATE in protobuf", (rig) => rig.operate({ type: "GET_STATE" }, MediaType.protobuf)],
  [
    "SUBSCRIBE of an operator",
    (rig) => async () => {
      const stream = await openCall(rig.cluster, { type: "SUBSCRIBE" });
      await once(stream, "data");
      stream.destroy();
    },
  ],
  [
    "DRAIN_AGENT",
    (rig) => rig.operate({ type: "DRAIN_AGENT", drain_agent: { agent_id: firstAgent(rig).id } }),
  ],
  [
    "MARK_AGENT_GONE",
    (rig) => rig.operate({ type: "MARK_AGENT_GONE", mark_agent_gone: { agent_id: firstAgent(rig).id } }),
  ],
  [
    "START_MAINTENANCE of half the machines",
    (rig) =>
      rig.operate({
        type: "START_MAINTENANCE",
        start_maintenance: { machines: machines(rig).filter((_, index) => index % 2) },
      }),
  ],
  [
    "TEARDOWN",
    (rig) =>
      rig.operate({ type: "TEARDOWN", teardown: { framework_id: { value: rig.scheduler.frameworkId } } }),
  ],
];

function firstAgent({ agents: [agent] }: Rig): StockAgent {
  assert(agent);
  return agent;
}

/** An agent that is new to the master, with tasks and a history. */
async function inventory(rig: Rig): Promise<Act> {
  const agent = await rig.addAgent([]);
  const [id, framework_id] = [{ value: "newcomer" }, { value: rig.scheduler.frameworkId }];
  const info = { user: "bench", name: "test", id: framework_id };
  const tasks = (name: string, state: TaskState, indexes: number[]) =>
    indexes.map((index) => {
      const task = taskOn({ id }, `${name}-${index}`, SMALL);
      return { ...task, framework_id, state, statuses: [{ task_id: task.task_id, state }] };
    });
  const message = {
    slave: { id, hostname: "newcomer", resources: [scalar("cpus", 64), scalar("mem", 65_536)] },
    version: "1.12.0",
    frameworks: [info],
    tasks: tasks("live", "TASK_RUNNING", rig.times("tasksPerAgent")),
    completed_frameworks: [
      { framework_info: info, tasks: tasks("ended", "TASK_FINISHED", rig.times("history")) },
    ],
  };
  return () => {
    agent.send(ReregisterSlaveMessage, message);
    return waitFor("the answer", () => agent.reregistrations > 0);
  };
}

const AGENT_CASES: readonly Case[] = [
  ["An inventory", inventory],
  [
    "MARK_AGENT_GONE of that agent",
    (rig) => rig.operate({ type: "MARK_AGENT_GONE", mark_agent_gone: { agent_id: { value: "newcomer" } } }),
  ],
];

export const CASES = [...SCHEDULER_CASES, ...AGENT_CASES, ...OPERATOR_CASES];
