/** What the fuzzer can do to a world: things that peers really do, at any moment, and things that none should. */

import { deepStrictEqual } from "node:assert";
import { Quantities } from "../../resources/quantities.js";
import { Schedule } from "../../wire/generated/maintenance.js";
import { ExecutorInfo, Offer_Operation, Operation, Task, TaskState } from "../../wire/generated/mesos.js";
import { Call, Call_Type } from "../../wire/generated/scheduler.js";
import type { MessageType } from "../../wire/schema.js";
import { FROM_AGENT, type FromAgent } from "../agent-protocol.js";
import type { TaskId } from "../ids.js";
import type { OperatorCommand } from "../inputs.js";
import type { PuppetAgent } from "./agent.js";
import { durableFacts } from "./invariants.js";
import { command, MACHINE, schedule, windowAt } from "./maintenance.js";
import { type Dice, oddMessage, type Pools } from "./odd-inputs.js";
import {
  CREATE_DISK,
  MOUNT_DISK,
  OPERATOR_OF_DB,
  RESERVE,
  reportProvider,
  UNRESERVE,
  withId,
} from "./operations.js";
import { addAgent, addScheduler, DRIVER_PID, POD_RESOURCES, run } from "./scenes.js";
import { executorInfo, type PuppetScheduler, taskInfo } from "./scheduler.js";
import { MINUTE, SECOND, World } from "./world.js";

const ROLES = ["*", "db", "db/logs"];
const TASK_IDS = ["t1", "t2", "t3"];
const EXECUTOR_IDS = ["e1", "pod", "t1"];

export interface Stage {
  readonly world: World;
  readonly agents: readonly PuppetAgent[];
  readonly apps: readonly PuppetScheduler[];
}

/** One of each thing, drawn for one move. */
interface Cast extends Stage {
  readonly agent: PuppetAgent;
  readonly app: PuppetScheduler;
  readonly task: string;
  readonly dice: Dice;
}

export function setStage(dice: Dice): Stage {
  const world = new World({
    agentLaunchWindow: dice.pick([1, 32]),
    sliceSize: dice.pick([0, 2000]),
    laneShare: dice.pick([0, 2000]),
    lostTaskPolicy: dice.pick(["keep", "kill"] as const),
    maxAgentPingTimeouts: 2,
    agentReregisterTimeoutMs: MINUTE,
    agentOrphanTimeoutMs: MINUTE,
    registryGcIntervalMs: MINUTE,
    registryMaxAgentAgeMs: 2 * MINUTE,
  });
  const agents = [true, false].map((acknowledgesShutdown) =>
    addAgent(world, { resources: POD_RESOURCES, acknowledgesShutdown }),
  );
  const first = addScheduler(world, { info: OPERATOR_OF_DB });
  for (const agent of agents) reportProvider(agent);
  run(first, dice.pick(agents), "t1", { executor: "e1" });
  const second = addScheduler(world, {
    pid: DRIVER_PID,
    partitionAware: false,
    info: { checkpoint: false, failover_timeout: 30 },
  });
  return { world, agents, apps: [first, second] };
}

export function play(stage: Stage, move: Move, dice: Dice): void {
  const [agent, app, task] = [dice.pick(stage.agents), dice.pick(stage.apps), dice.pick(TASK_IDS)];
  MOVES[move]({ ...stage, agent, app, task, dice });
}

export type Move = keyof typeof MOVES;

export const MOVES = {
  launch: ({ app, agent, task, dice }) =>
    app.launch(agent, [task, dice.pick(TASK_IDS)], dice.pick([{}, { executor: "e1" }])),
  launchGroup: ({ app, agent, task }) => app.launchGroup(agent, [task, "t4"]),
  operate: ({ app, agent, dice }) => {
    const operation = dice.pick([RESERVE, UNRESERVE, CREATE_DISK]);
    app.accept(agent, dice.chance(0.5) ? withId(operation) : operation);
  },
  kill: ({ app, task }) => app.kill(task),
  killAsOperator: ({ world, app, task }) =>
    world.send({
      type: "operator",
      command: { type: "killTask", frameworkId: app.id, taskId: task as TaskId, agentId: undefined },
    }),
  decline: ({ app }) => app.decline(),
  subscribe: ({ app, dice }) => {
    app.acknowledges = dice.chance(0.5);
    app.subscribe({ force: dice.chance(0.5) });
  },
  leave: ({ app, world, dice }) =>
    dice.pick([
      () => app.disconnect(),
      () => app.teardown(),
      () => world.send({ type: "driverDeactivated", pid: DRIVER_PID, frameworkId: app.id }),
      () => world.send({ type: "operator", command: { type: "teardown", frameworkId: app.id } }),
    ])(),
  dropTombstone: ({ world, app }) =>
    world.send({ type: "operator", command: { type: "dropTombstone", frameworkId: app.id } }),
  setQuota: ({ world, dice }) => {
    const amounts = () => Quantities.parse(dice.pick(["", "cpus:0", "cpus:2", "cpus:99;mem:64"])).toMap();
    const configs = [{ role: dice.pick(ROLES), guarantees: amounts(), limits: amounts() }];
    world.send({ type: "operator", command: { type: "updateQuota", configs, force: dice.chance(0.5) } });
  },
  setWeight: ({ world, dice }) => {
    const weights = [{ role: dice.pick(ROLES), weight: dice.pick([0, 1, 2.5]) }];
    world.send({ type: "operator", command: { type: "updateWeights", weights } });
  },
  operateAsOperator: ({ world, agent, dice }) =>
    command(world, { type: "operate", agentId: agent.id, operation: dice.pick([RESERVE, UNRESERVE]) }),
  maintain: ({ world, dice }) =>
    dice.pick([
      () => schedule(world, [MACHINE], windowAt(dice.pick([1, 2]))),
      () => schedule(world, []),
      () => command(world, { type: "machinesDown", machines: [MACHINE] }),
      () => command(world, { type: "machinesUp", machines: [MACHINE] }),
      () => world.send({ type: "whitelist", hostnames: new Set(dice.pick([[], ["machine"]])) }),
    ])(),
  answerInverseOffers: ({ world, app, dice }) => {
    const inverse_offer_ids = Array.from(world.state.notices.outstanding.keys(), (value) => ({ value }));
    const filters = { refuse_seconds: dice.pick([1, 30]) };
    app.call({ type: "DECLINE_INVERSE_OFFERS", decline_inverse_offers: { inverse_offer_ids, filters } });
  },
  drain: ({ world, agent, dice }) => {
    const type = dice.pick(["drainAgent", "deactivateAgent", "reactivateAgent"] as const);
    command(world, { type, agentId: agent.id, config: { mark_gone: dice.chance(0.2) } } as OperatorCommand);
  },

  update: ({ agent, app, task, dice }) => {
    const states = [...TaskState.names.values()];
    agent.update(app, task, dice.pick(states), dice.chance(0.3) ? { latest: dice.pick(states) } : {});
  },
  exit: ({ agent, app, dice }) => agent.executorExited(app, dice.pick(EXECUTOR_IDS)),
  endOperation: ({ agent, dice }) => {
    const state = dice.pick(["OPERATION_FINISHED", "OPERATION_FAILED", "OPERATION_PENDING"] as const);
    if (agent.operations.length > 0) agent.updateOperation(state, { converted_resources: [MOUNT_DISK] });
  },
  confirm: ({ agent, app, dice }) => {
    if (agent.questions.length === 0) agent.acknowledgeShutdown(app);
    else agent.answer(dice.pick(["running", "completed", "unknown"] as const));
  },
  reregister: ({ agent, dice }) => {
    if (dice.chance(0.2)) agent.loseEverything();
    agent.reregister();
    if (dice.chance(0.5)) reportProvider(agent);
  },
  loseAgent: ({ world, agent, dice }) =>
    dice.pick([
      () => agent.breakLink(),
      () => world.send({ type: "connectionClosed", pid: agent.pid }),
      () => agent.becomeUnreachable(),
      () => agent.becomeOrphaned(),
      () => agent.unregister(),
      () => agent.register(),
      () => world.send({ type: "operator", command: { type: "markAgentGone", agentId: agent.id } }),
    ])(),
  wait: ({ world, dice }) => world.advance(dice.pick([SECOND, 20 * SECOND, MINUTE])),

  oddAgentMessage,
  oddInventory: (cast) => {
    const { agent, dice } = cast;
    agent.reregister({
      tasks: [...agent.tasks, oddMessage(Task, poolsOf(cast), dice)],
      executor_infos: dice.chance(0.5) ? [oddMessage(ExecutorInfo, poolsOf(cast), dice)] : agent.executors,
    });
  },
  oddOperationList: (cast) => reportProvider(cast.agent, [oddMessage(Operation, poolsOf(cast), cast.dice)]),
  oddOperation: (cast) => cast.app.accept(cast.agent, oddMessage(Offer_Operation, poolsOf(cast), cast.dice)),
  oddOperationByOperator: (cast) => {
    const operation = oddMessage(Offer_Operation, poolsOf(cast), cast.dice);
    command(cast.world, { type: "operate", agentId: cast.agent.id, operation });
  },
  oddSchedule: (cast) =>
    command(cast.world, { type: "updateSchedule", schedule: oddMessage(Schedule, poolsOf(cast), cast.dice) }),
  oddCall,
} satisfies Record<string, (cast: Cast) => unknown>;

function oddAgentMessage(cast: Cast): void {
  const { world, agent, agents, dice } = cast;
  const [name, type] = dice.pick<[string, MessageType]>(Object.entries(FROM_AGENT));
  const message = { name, body: oddMessage(type, poolsOf(cast), dice) } as FromAgent;
  const from = dice.chance(0.8)
    ? agent.pid
    : dice.pick([...agents.map(({ pid }) => pid), DRIVER_PID, "nonsense"]);
  world.send({ type: "agentMessage", from, actor: dice.pick(["master", ...agent.pings]), message });
}

/** Must be played inside a turn, to see what the call alone has done. */
function oddCall(cast: Cast): void {
  const { world, app, apps, dice } = cast;
  const type = dice.pick([...Call_Type.names.values(), "ACCEPT", "ACCEPT", "ACCEPT"] as const);
  const field = Call.fields.find(({ name }) => name === type.toLowerCase());
  const body = field &&
    dice.chance(0.95) && { [field.name]: oddMessage(field.type as MessageType, poolsOf(cast), dice) };
  const call = { type, framework_id: { value: app.id }, ...body };
  const { link } = dice.chance(0.8) ? app : dice.pick(apps);
  const isNewStream = type === "SUBSCRIBE" && link.kind === "http";
  const from = isNewStream ? { ...link, streamId: `odd-${world.serial()}` } : link;

  const trace = () => [
    durableFacts(world.state),
    world.state.turn.changed.size,
    from.kind === "http" && world.state.turn.effects.length,
  ];
  const before = trace();
  const outcome = world.send({ type: "schedulerCall", from, call });
  if ("message" in outcome) deepStrictEqual(trace(), before, `A refused ${type} changed something`);
}

function poolsOf({ world, agent, app }: Cast): Pools {
  const ids = (values: readonly string[]) => values.map((value) => ({ value }));
  const uuids = [world.uuid(), ...app.statuses.slice(-3).flatMap(({ uuid }) => uuid ?? [])];
  const tasks = TASK_IDS.map((id) => taskInfo(agent, id));
  return {
    AgentID: ids([agent.id]),
    FrameworkID: ids([app.id, app.id, app.id, "stranger"]),
    TaskID: ids(TASK_IDS),
    ExecutorID: ids(EXECUTOR_IDS),
    OperationID: ids(["op"]),
    ResourceProviderID: ids(["provider"]),
    OfferID: app.offers.filter(({ agent_id }) => agent_id.value === agent.id).map(({ id }) => id),
    UUID: [{ value: world.uuid() }, ...agent.operations.map(({ operation_uuid }) => operation_uuid)],
    MachineID: [MACHINE, { hostname: "elsewhere" }],
    AgentInfo: [agent.inventory().slave],
    FrameworkInfo: [{ ...app.info, id: { value: app.id } }],
    ExecutorInfo: [{ ...executorInfo("e1"), framework_id: { value: app.id } }],
    TaskInfo: tasks,
    "bytes uuid": uuids,
    "string version": ["1.12.0"],
  };
}
