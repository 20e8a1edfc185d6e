import { describe, expect, it } from "vitest";
import { Resources } from "../../../resources/resources.js";
import { reservedFor, scalar } from "../../../resources/testing/builders.js";
import type { Offer_Operation, Resource } from "../../../wire/generated/mesos.js";
import {
  CREATE_DISK,
  MOUNT_DISK,
  RAW_DISK,
  RESERVE,
  reportProvider,
  UNRESERVE,
  withId,
} from "../../testing/operations.js";
import {
  addScheduler,
  DRIVER_PID,
  idle,
  inRoles,
  type Scene,
  type SceneOptions,
} from "../../testing/scenes.js";
import { type PuppetScheduler, taskInfo } from "../../testing/scheduler.js";

const STATEFUL = inRoles(["db"], "RESERVATION_REFINEMENT", "SHARED_RESOURCES");

const disk = (sizeMb: number) => scalar("disk", sizeMb);
const reserved = (sizeMb: number) => reservedFor("db", disk(sizeMb));
const volume = (id: string, sizeMb: number): Resource => ({
  ...reserved(sizeMb),
  disk: { persistence: { id, principal: "ops" }, volume: { container_path: "data", mode: "RW" } },
});
const reserve = (resource: Resource): Offer_Operation => ({
  type: "RESERVE",
  reserve: { resources: [resource] },
});
const unreserve = (resource: Resource): Offer_Operation => ({
  type: "UNRESERVE",
  unreserve: { resources: [resource] },
});
const create = (resource: Resource): Offer_Operation => ({ type: "CREATE", create: { volumes: [resource] } });
const destroy = (resource: Resource): Offer_Operation => ({
  type: "DESTROY",
  destroy: { volumes: [resource] },
});
const grow = (from: Resource, addition: Resource): Offer_Operation => ({
  type: "GROW_VOLUME",
  grow_volume: { volume: from, addition },
});
const shrink = (from: Resource, value: number): Offer_Operation => ({
  type: "SHRINK_VOLUME",
  shrink_volume: { volume: from, subtract: { value } },
});
const destroyDisk = (source: Resource): Offer_Operation => ({
  type: "DESTROY_DISK",
  destroy_disk: { source },
});

const VOLUME = volume("data", 10);
const SHARED = { ...volume("shared", 10), shared: {} };

const stateful = (options?: SceneOptions) => idle({ ...STATEFUL, resources: "cpus:4;disk:100", ...options });

/** Of the agent's 100 MB, 30 are reserved, and 10 of those are the volume. */
function withVolume(resource = VOLUME): Scene {
  const scene = stateful();
  reportProvider(scene.agent);
  scene.app.accept(scene.agent, reserve(reserved(30)), create(resource));
  expect(scene.agent.heard()).toEqual(["apply RESERVE", "apply CREATE"]);
  return scene;
}

function launchOn({ agent }: Scene, id: string, resource: Resource): Offer_Operation {
  return {
    type: "LAUNCH",
    launch: { task_infos: [{ ...taskInfo(agent, id), resources: [scalar("cpus", 1), resource] }] },
  };
}

function expectOffered({ offers }: PuppetScheduler, expected: Resource[]): void {
  const disks = Resources.fromWire(
    offers.flatMap(({ resources = [] }) => resources.filter(({ name }) => name === "disk")),
  );
  const parts = (resources: Resources) => String(resources).split("; ").sort();
  expect(parts(disks.withSingleCopies())).toEqual(parts(Resources.fromWire(expected)));
}

function reconcile(app: PuppetScheduler, agent?: { id: string }): string[] {
  const operations = agent && [{ operation_id: { value: "op" }, agent_id: { value: agent.id } }];
  app.call({ type: "RECONCILE_OPERATIONS", reconcile_operations: { operations } });
  return app.heard();
}

/** Finishes the newest operation, and takes it through its feedback. */
function expectFeedback({ agent, app }: Scene, converted_resources?: Resource[]): void {
  expect(reconcile(app)).toEqual(["op OPERATION_PENDING"]);
  const { uuid } = agent.updateOperation("OPERATION_FINISHED", { converted_resources });
  expect([app.heard(), reconcile(app, agent)]).toEqual([
    ["op OPERATION_FINISHED"],
    ["op OPERATION_FINISHED"],
  ]);
  expect(agent.heard("acknowledge")).toEqual([]);
  const ids = { agent_id: { value: agent.id }, operation_id: { value: "op" } };
  const acknowledge_operation_status = { ...ids, uuid: uuid?.value ?? new Uint8Array() };
  app.call({ type: "ACKNOWLEDGE_OPERATION_STATUS", acknowledge_operation_status });
  expect([agent.heard(), reconcile(app, agent)]).toEqual([
    ["acknowledgeOperation"],
    ["op OPERATION_UNKNOWN"],
  ]);
}

const cases = <T extends [Offer_Operation, ...unknown[]]>(rows: T[]) =>
  rows.map((row) => [row[0].type, ...row] as const);

describe("a valid operation", () => {
  it.each(
    cases<[Offer_Operation, Resource[]]>([
      [reserve(reserved(5)), [disk(65), reserved(25), VOLUME]],
      [unreserve(reserved(5)), [disk(75), reserved(15), VOLUME]],
      [create(volume("logs", 5)), [disk(70), reserved(15), VOLUME, volume("logs", 5)]],
      [destroy(VOLUME), [disk(70), reserved(30)]],
      [grow(VOLUME, reserved(5)), [disk(70), reserved(15), volume("data", 15)]],
      [shrink(VOLUME, 4), [disk(70), reserved(24), volume("data", 6)]],
    ]),
  )(
    "%s changes the offers at once, and is reported, reconciled and acknowledged",
    (type, operation, after) => {
      const scene = withVolume();
      scene.app.accept(scene.agent, withId(operation));
      expect(scene.agent.heard()).toEqual([`apply ${type}`]);
      expectOffered(scene.app, [...after, RAW_DISK]);
      expectFeedback(scene);
    },
  );

  it("CREATE_DISK, and then DESTROY_DISK, changes them only when the agent reports its end", () => {
    const scene = stateful();
    reportProvider(scene.agent);
    for (const [operation, result] of [
      [CREATE_DISK, MOUNT_DISK],
      [destroyDisk(MOUNT_DISK), RAW_DISK],
    ] as const) {
      scene.app.accept(scene.agent, withId(operation));
      expectOffered(scene.app, [disk(100)]);
      expectFeedback(scene, [result]);
      expectOffered(scene.app, [disk(100), result]);
    }
  });

  it("without an id is acknowledged by the master, unheard", () => {
    const { agent, app } = withVolume();
    agent.updateOperation("OPERATION_FINISHED");
    expect([agent.heard(), app.heard(), reconcile(app)]).toEqual([["acknowledgeOperation"], [], []]);
  });

  it("reaches an agent that takes no operations as its result, before a task that uses it", () => {
    const scene = stateful({ lacks: ["RESOURCE_PROVIDER", "RESIZE_VOLUME", "AGENT_OPERATION_FEEDBACK"] });
    scene.app.accept(scene.agent, reserve(reserved(10)), create(VOLUME), launchOn(scene, "t1", VOLUME));
    expect(scene.agent.heard()).toEqual(["checkpointResources", "checkpointResources", "run t1"]);
    expect(scene.agent.messages.at(-2)?.body).toEqual({ resources: [VOLUME] });
  });
});

describe("an invalid operation", () => {
  it.each(
    cases<[Offer_Operation]>([
      [reserve(reserved(71))],
      [reserve(reservedFor("web", disk(1)))],
      [unreserve(reserved(21))],
      [unreserve(VOLUME)],
      [create(volume("data", 5))],
      [create(volume("logs", 21))],
      [destroy(volume("absent", 10))],
      [grow(VOLUME, reserved(21))],
      [shrink(VOLUME, 10)],
      [{ type: "CREATE_DISK", create_disk: { source: disk(1), target_type: "MOUNT" } }],
      [destroyDisk(MOUNT_DISK)],
    ]),
  )("%s gets OPERATION_ERROR, loses nothing, and does not stop the next", (_, operation) => {
    const { agent, app } = withVolume();
    app.accept(agent, withId(operation), RESERVE);
    expect([app.heard(), agent.heard(), app.offeredCpus]).toEqual([
      ["op OPERATION_ERROR"],
      ["apply RESERVE"],
      4,
    ]);
    expectOffered(app, [disk(70), reserved(20), VOLUME, RAW_DISK]);
  });

  it.each<[string, SceneOptions, string]>([
    ["an agent that gives none", { lacks: ["AGENT_OPERATION_FEEDBACK"] }, "op OPERATION_ERROR"],
    ["a v0 driver", { driverPid: DRIVER_PID }, "ERROR An operation's 'id'"],
  ])("is one that asks for feedback with %s", (_, options, answer) => {
    const { agent, app } = stateful(options);
    app.accept(agent, withId(RESERVE));
    expect([app.heard(), agent.heard()]).toEqual([[expect.stringContaining(answer)], []]);
  });

  it("is one on an offer that is gone, or a launch with an id", () => {
    const scene = withVolume();
    const { agent, app } = scene;
    app.call({ type: "ACCEPT", accept: { offer_ids: [{ value: "gone" }], operations: [withId(UNRESERVE)] } });
    app.accept(agent, withId(launchOn(scene, "t1", VOLUME)));
    expect([app.heard(), agent.heard()]).toEqual([
      ["op OPERATION_ERROR", "t1 TASK_ERROR REASON_TASK_INVALID"],
      [],
    ]);
  });

  it("is a launch on a volume that the same call resized", () => {
    const scene = withVolume();
    scene.app.accept(scene.agent, shrink(VOLUME, 4), launchOn(scene, "t1", volume("data", 6)));
    expect(scene.app.heard()).toEqual(["t1 TASK_ERROR REASON_TASK_INVALID"]);
  });
});

describe("an operation that the master does not know", () => {
  it("is reconciled by the state of its agent", () => {
    const { world, agent, app } = stateful();
    world.restart();
    app.subscribe().heard();
    expect(reconcile(app, agent)).toEqual(["op OPERATION_RECOVERING"]);
    agent.becomeUnreachable();
    expect(reconcile(app, agent)).toContain("op OPERATION_UNREACHABLE");
    world.send({ type: "operator", command: { type: "markAgentGone", agentId: agent.id } });
    expect(reconcile(app, agent)).toContain("op OPERATION_GONE_BY_OPERATOR");
    expect(reconcile(app, { id: "stranger" })).toEqual(["op OPERATION_UNKNOWN"]);
  });
});

describe("a shared volume", () => {
  it("serves several tasks, stays on offer, and is destroyed only once the last has ended", () => {
    const scene = withVolume(SHARED);
    const { agent, app } = scene;
    app.accept(agent, launchOn(scene, "t1", SHARED), launchOn(scene, "t2", SHARED));
    expectOffered(app, [disk(70), reserved(20), SHARED, RAW_DISK]);
    for (const id of ["t1", "t2"]) {
      app.accept(agent, withId(destroy(SHARED)));
      agent.update(app, id, "TASK_FINISHED");
      expect(app.heard()).toEqual(["op OPERATION_ERROR", `${id} TASK_FINISHED`]);
    }
    app.accept(agent, destroy(SHARED));
    expectOffered(app, [disk(70), reserved(30), RAW_DISK]);
  });

  it("is offered to all who know of sharing, and rescinded from them when it is destroyed", () => {
    const { world, agent, app } = withVolume(SHARED);
    const [unaware, other] = [addScheduler(world, inRoles(["db"])), addScheduler(world, STATEFUL)];
    expectOffered(unaware, []);
    expectOffered(other, [SHARED]);
    const offerIds = other.offers.map(({ id }) => id);
    app.accept(agent, destroy(SHARED));
    expect(other.offers.filter(({ id }) => offerIds.includes(id))).toEqual([]);
  });
});
