import { describe, expect, it } from "vitest";
import { running } from "../../src/cluster/testing/scenes.js";
import { Stage } from "../stage.js";
import { Witness } from "./witness.js";

/** Reports a task lost and then running, when the registry no longer has its framework. */
function reviveLostTask(capabilities, end = { state: "TASK_LOST", reason: "REASON_AGENT_DISCONNECTED" }) {
  const { world, agent, app } = running({ config: { lostTaskPolicy: "kill" }, info: { capabilities } });
  const witness = new Witness(new Stage(1), new Map());
  witness.started(world.state);
  witness.applied({ type: "schedulerCall", call: { type: "SUBSCRIBE", subscribe: {} } }, world.state);
  const about = { task_id: { value: "t1" }, agent_id: { value: agent.id } };
  for (const status of [
    { ...about, ...end, source: "SOURCE_MASTER" },
    { ...about, state: "TASK_RUNNING", source: "SOURCE_EXECUTOR" },
  ])
    witness.released({ type: "event", frameworkId: app.id, event: { type: "UPDATE", update: { status } } });
}

describe("with --lost_task_policy=kill, the witness", () => {
  it("lets a partition-aware framework's lost task return, though the same turn removes the framework", () => {
    expect(() => reviveLostTask([{ type: "PARTITION_AWARE" }])).not.toThrow();
  });

  it("fails the run if any other framework's does", () => {
    expect(() => reviveLostTask([])).toThrow("written-off task reported alive");
  });
});

it("tells a task that the master wrote off from one that a returning agent's drain had ended", () => {
  const revive = (reason) => () => reviveLostTask([], { state: "TASK_GONE_BY_OPERATOR", reason });
  expect(revive("REASON_AGENT_REMOVED_BY_OPERATOR")).toThrow("written-off task reported alive");
  expect(revive("REASON_AGENT_REREGISTERED")).not.toThrow();
});
