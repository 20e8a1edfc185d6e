import { describe, expect, it } from "vitest";
import type { OperationStatus } from "../../../wire/generated/mesos.js";
import {
  CREATE_DISK,
  MOUNT_DISK,
  OPERATOR_OF_DB,
  RESERVE,
  reportProvider,
  UNRESERVE,
  withId,
} from "../../testing/operations.js";
import { addAgent, idle, numbered, type Scene } from "../../testing/scenes.js";
import type { PuppetScheduler } from "../../testing/scheduler.js";
import { SECOND } from "../../testing/world.js";

function creatingDisk(): Scene {
  const scene = idle({ info: OPERATOR_OF_DB });
  reportProvider(scene.agent);
  scene.app.accept(scene.agent, withId(CREATE_DISK));
  expect(scene.agent.heard()).toEqual(["apply CREATE_DISK"]);
  return scene;
}

function offeredDisks({ offers }: PuppetScheduler) {
  return offers.flatMap(({ resources = [] }) => resources.flatMap(({ disk }) => disk?.source?.type ?? []));
}

function acknowledge(app: PuppetScheduler, { uuid }: OperationStatus, agentId: string): void {
  const ids = { agent_id: { value: agentId }, operation_id: { value: "op" } };
  const acknowledge_operation_status = { ...ids, uuid: uuid?.value ?? new Uint8Array() };
  app.call({ type: "ACKNOWLEDGE_OPERATION_STATUS", acknowledge_operation_status });
}

describe("an operation", () => {
  it("takes effect when it is accepted, and claims nothing, if it is a reservation", () => {
    const { agent, app } = idle({ info: OPERATOR_OF_DB });
    app.accept(agent, RESERVE);
    const roles = app.offers.flatMap(({ resources = [] }) => resources.map(({ role }) => role));
    expect([roles.sort(), agent.claims]).toEqual([["*", "db"], []]);
  });

  it.each([
    { end: "OPERATION_FINISHED", disk: "MOUNT" },
    { end: "OPERATION_FAILED", disk: "RAW" },
  ] as const)("claims its disk until $end, which leaves a $disk one", ({ end, disk }) => {
    const { agent, app } = creatingDisk();
    agent.updateOperation("OPERATION_PENDING");
    expect([agent.claims, offeredDisks(app)]).toEqual([["CREATE_DISK"], []]);
    agent.updateOperation(end, { converted_resources: [MOUNT_DISK] });
    expect([agent.claims, offeredDisks(app)]).toEqual([[], [disk]]);
    expect(app.heard()).toEqual(["op OPERATION_PENDING", `op ${end}`]);
  });

  it("keeps its claim when the agent does not list it, until the agent answers for it", () => {
    const { world, agent } = creatingDisk();
    world.restart();
    agent.reregister();
    reportProvider(agent);
    expect([agent.heard("reconcile"), agent.claims]).toEqual([["reconcileOperations"], ["CREATE_DISK"]]);
    agent.updateOperation("OPERATION_DROPPED", { uuid: undefined });
    expect(agent.claims).toEqual([]);
  });

  it("passes waiting launches, and keeps its place among operations even during a forced inventory", () => {
    const { world, agent, app } = idle({ info: OPERATOR_OF_DB, config: { agentLaunchWindow: 1 } });
    app.launch(agent, numbered("t", 2));
    app.accept(agent, RESERVE);
    world.send({ type: "connectionClosed", pid: agent.pid });
    app.accept(agent, UNRESERVE, RESERVE);
    expect(agent.heard()).toEqual([
      "run t0",
      "apply RESERVE",
      "please re-register",
      "apply UNRESERVE",
      "apply RESERVE",
    ]);
  });

  it("is reported unreachable, and then gone, with its agent", () => {
    const { agent, app } = creatingDisk();
    agent.becomeOrphaned();
    expect(app.heard("op")).toEqual(["op OPERATION_UNREACHABLE", "op OPERATION_GONE_BY_OPERATOR"]);
  });

  it("holds up its framework's removal, and is then acknowledged by the master (MESOS-9434)", () => {
    const { world, agent, app } = idle({ info: OPERATOR_OF_DB });
    app.accept(agent, withId(RESERVE));
    app.teardown();
    world.advance(30 * SECOND);
    expect(app.state).toBe("REMOVING");
    agent.updateOperation("OPERATION_FINISHED");
    expect([app.state, agent.heard("acknowledge")]).toEqual(["REMOVED", ["acknowledgeOperation"]]);
  });
});

describe("an operation's acknowledgement", () => {
  it("with another agent's id is dropped and counted (MESOS-10011)", () => {
    const { world, agent, app } = creatingDisk();
    const other = addAgent(world);
    const status = agent.updateOperation("OPERATION_FAILED");
    acknowledge(app, status, other.id);
    expect([agent.heard(), other.heard()]).toEqual([[], []]);
    expect(world.state.counters.dropped.get("operationAcknowledgement")).toBe(1);

    acknowledge(app, status, agent.id);
    expect([agent.heard(), world.state.operationsByFramework.size]).toEqual([["acknowledgeOperation"], 0]);
  });
});
