import type { FrameworkId } from "../src/cluster/ids.js";
import { RESTORATION } from "../src/cluster/model/records.js";
import { writeOf } from "../src/cluster/model/stored.js";
import type { StoredRecord } from "../src/wire/generated/registry.js";
import type { Path } from "./connection.js";
import { CRASH_POINTS } from "./master/master.js";
import * as operator from "./operator.js";
import type { Route } from "./route.js";
import { EXECUTOR_IDS } from "./schedulers/planner.js";
import type { ModelScheduler } from "./schedulers/scheduler.js";
import type { World } from "./world.js";

const MAX_LIVE_SCHEDULERS = 3;

/** Something that can happen at any moment of a run, with a weight that says how often. */
export interface Action {
  readonly name: string;
  readonly weight: number;
  run(world: World): void;
}

function onScheduler(name: string, weight: number, act: (it: ModelScheduler, world: World) => void): Action {
  const run = (world: World) => {
    const scheduler = world.stage.random.pick(world.liveSchedulers);
    if (!scheduler) return;
    world.stage.note?.(scheduler.name, `!! ${name}`);
    act(scheduler, world);
  };
  return { name, weight, run };
}

function onAgent(name: string, weight: number, act: (route: Route, world: World) => void): Action {
  const run = (world: World) => {
    const route = world.stage.random.pick(world.routes);
    if (!route) return;
    world.stage.note?.(route.agent.name, `!! ${name}`);
    act(route, world);
  };
  return { name, weight, run };
}

function onMaster(name: string, weight: number, act: (world: World) => void): Action {
  const run = (world: World) => {
    world.stage.note?.("master", `!! ${name}`);
    act(world);
  };
  return { name, weight, run };
}

/** Short enough to go unnoticed, or long enough to be written off. */
const outageMs = ({ stage: { random } }: World) => random.between(1, random.pick([300, 3000, 15_000]));

function partition(world: World, ...paths: Path[]): void {
  for (const path of paths) path.block();
  world.stage.after(outageMs(world), () => {
    for (const path of paths) path.unblock();
  });
}

/** Where the scheduler has a task, if it has one. */
function routeOf({ beliefs }: ModelScheduler, { stage: { random }, routes }: World): Route | undefined {
  const agentId = random.pick([...beliefs.values()])?.agentId;
  return routes.find(({ agent }) => agent.id === agentId) ?? random.pick(routes);
}

function toExecutor(scheduler: ModelScheduler, world: World) {
  const { random } = world.stage;
  const agent_id = routeOf(scheduler, world)?.agent.wireId ?? { value: "" };
  return { agent_id, executor_id: { value: random.pick(EXECUTOR_IDS) } };
}

export function tearDownAsOperator({ master, witness }: World, frameworkId: FrameworkId): void {
  master.post({ type: "operator", command: { type: "teardown", frameworkId } }, ({ status }) => {
    if (status === "done") witness.teardownAccepted(frameworkId);
  });
}

function replaceMaster(world: World, backup?: ReadonlyMap<string, StoredRecord>): void {
  const { master, stage, routes, witness, grounds } = world;
  if (!master.isUp || stage.isHealed) return;
  stage.note?.("master", `!! is replaced, with ${backup ? "the backup" : "an empty registry"}`);
  stage.reach.count(backup ? "master restored" : "master replaced");
  // A removal is known only to the registry. Its scheduler coming back is beyond what a new master can mend.
  for (const scheduler of world.liveSchedulers)
    if (witness.wasRemoved(scheduler.frameworkId)) scheduler.vanish();
  master.replace(outageMs(world), backup);
  for (const route of routes) route.unlink();
  witness.forget();
  grounds.forget();
  stage.era++;
}

function backUp(world: World): void {
  const { key, record = {} } = writeOf(RESTORATION, true);
  const backup = new Map(world.master.registry).set(key, record);
  world.stage.after(world.stage.random.delay(500, 5000), () => replaceMaster(world, backup));
}

/** Left to chance, few backups would hold an order that is still to be carried out. */
function backUpAnUnheardOrder(scheduler: ModelScheduler, world: World): void {
  const { stage } = world;
  const route = routeOf(scheduler, world);
  if (!route) return;
  const { agent } = route;
  partition(world, route.down);
  stage.random.pick([
    () => killAny(scheduler, world),
    () => scheduler.tearDown((id) => world.witness.teardownAccepted(id)),
    () => operator.drain(world, agent),
    () => operator.markGone(world, agent),
    () => operator.takeDown(world, agent, 15_000, 1),
  ])();
  stage.after(stage.random.between(1, 300), () => backUp(world));
}

function killAny(scheduler: ModelScheduler, { stage }: World): void {
  const belief = stage.random.pick([...scheduler.beliefs.values()]);
  if (belief) scheduler.kill(belief);
}

/** What schedulers and operators do, apart from answering offers. */
export const WORKLOAD: readonly Action[] = [
  onMaster("a scheduler arrives", 8, (world) => {
    if (world.liveSchedulers.length < MAX_LIVE_SCHEDULERS) world.addScheduler();
  }),
  onScheduler("kills a task", 14, killAny),
  onScheduler("reconciles", 3, (scheduler) => scheduler.reconcile()),
  onScheduler("reconciles operations", 1, (scheduler) =>
    scheduler.call({ type: "RECONCILE_OPERATIONS", reconcile_operations: {} }),
  ),
  onScheduler("revives", 5, (scheduler) => scheduler.call({ type: "REVIVE" })),
  onScheduler("messages an executor", 4, (scheduler, world) =>
    scheduler.call({
      type: "MESSAGE",
      message: { ...toExecutor(scheduler, world), data: new Uint8Array(1) },
    }),
  ),
  onScheduler("shuts an executor down", 3, (scheduler, world) =>
    scheduler.call({ type: "SHUTDOWN", shutdown: toExecutor(scheduler, world) }),
  ),
  onScheduler("tears down", 4, (scheduler, { witness }) =>
    scheduler.tearDown((id) => witness.teardownAccepted(id)),
  ),
  onScheduler("is torn down by an operator", 2, ({ frameworkId }, world) => {
    if (frameworkId !== undefined) tearDownAsOperator(world, frameworkId as FrameworkId);
  }),
];

export const SHARING: readonly Action[] = [
  onMaster("an operator sets a quota", 8, operator.setQuota),
  onMaster("an operator removes a quota", 2, operator.removeQuota),
  onMaster("an operator sets a weight", 2, operator.setWeight),
];

export const FAULTS: readonly Action[] = [
  onScheduler("loses its stream", 3, (scheduler) => scheduler.disconnect()),
  onScheduler("vanishes", 1, (scheduler) => scheduler.vanish()),
  onScheduler("fails over", 2, (scheduler, { stage }) => {
    if (!scheduler.isSubscribed) return;
    stage.reach.count("scheduler failed over");
    scheduler.subscribe();
  }),
  onScheduler("tears down while its agent is cut off", 2, (scheduler, world) => {
    const route = routeOf(scheduler, world);
    if (route) partition(world, route.up, route.down);
    scheduler.tearDown((id) => world.witness.teardownAccepted(id));
  }),
  onAgent("its network slows down", 3, (route, world) => {
    const path = world.stage.random.pick([route.up, route.down]);
    path.isSlow = true;
    world.stage.after(outageMs(world), () => {
      path.isSlow = false;
    });
  }),
  onAgent("the master's link to it resets", 5, (route) => route.breakDownlink("reset")),
  onAgent("its link to the master resets", 5, (route) => route.breakUplink("reset")),
  onAgent("cannot hear the master", 2, (route, world) => partition(world, route.down)),
  onAgent("cannot reach the master", 2, (route, world) => partition(world, route.up)),
  onAgent("is cut off both ways", 4, (route, world) => partition(world, route.up, route.down)),
  onAgent("cannot stop anything", 4, ({ agent }, world) => {
    agent.setHung(true);
    world.stage.after(outageMs(world), () => agent.setHung(false));
  }),
  onAgent("crashes", 4, ({ agent }, world) => agent.crash(outageMs(world))),
  onAgent("loses its disk", 1, ({ agent }, world) => agent.wipe(outageMs(world))),
  onAgent("unregisters", 1, ({ agent }) => agent.unregister()),
  onAgent("is marked gone", 1, ({ agent }, world) => operator.markGone(world, agent)),
  onAgent("is deactivated", 1, ({ agent }, world) => operator.deactivate(world, agent)),
  onAgent("is told to drain", 2, ({ agent }, world) => operator.drain(world, agent)),
  onAgent("is reactivated", 3, ({ agent }, world) => operator.reactivate(world, agent)),
  onAgent("is taken down", 1, ({ agent }, world) => operator.takeDown(world, agent, outageMs(world))),
  onMaster("will crash", 8, (world) => {
    world.master.doom(world.stage.random.pick(CRASH_POINTS), world.stage.random.delay(500, 8000));
  }),
  onMaster("has slow storage", 3, (world) => {
    const { storage } = world.master;
    storage.isSlow = true;
    world.stage.after(outageMs(world), () => {
      storage.isSlow = false;
    });
  }),
  onMaster("is not sure that it leads", 1, (world) => world.master.loseLease(outageMs(world))),
  onMaster("stalls", 1, (world) => world.master.stall(outageMs(world))),
  onMaster("loses its registry", 1, replaceMaster),
  onMaster("is backed up, to be restored later", 2, backUp),
  onScheduler("has an unheard order backed up", 3, backUpAnUnheardOrder),
  onMaster("an operator decides on its held orders", 2, operator.decideHeld),
];
