import { describe, expect, test } from "vitest";
import type { ACLs } from "../../../wire/generated/acls.js";
import { type Action, OBJECT_FIELDS } from "../../access/acls.js";
import { Sight } from "../../access/sight.js";
import type { TaskId } from "../../ids.js";
import type { HeldOrderName, OperatorCommand } from "../../inputs.js";
import { heldOrders } from "../../model/held-orders.js";
import { command, MACHINE, schedule } from "../../testing/maintenance.js";
import { RESERVE } from "../../testing/operations.js";
import { running, type Scene } from "../../testing/scenes.js";

const ruleForGuest = (action: Action, type: "ANY" | "NONE"): ACLs => ({
  [action]: [{ principals: { values: ["guest"] }, [OBJECT_FIELDS[action]]: { type } }],
});
const hiding = (action: Action) => ruleForGuest(action, "NONE");
const granting = (action: Action) => ruleForGuest(action, "ANY");

const sceneWith = (acls: ACLs) => running({ config: { acls } });
const statusFor = (principal: string, { world }: Scene, sent: OperatorCommand) =>
  command(world, { ...sent, principal }).status;

const killOf = ({ app }: Scene, id = "t1"): OperatorCommand => ({
  type: "killTask",
  frameworkId: app.id,
  taskId: id as TaskId,
  agentId: undefined,
});

describe("Holdfast's own commands take what is hidden for unknown, whatever else the caller may do", () => {
  const sceneHiding = (action: Action) =>
    sceneWith({ ...hiding(action), ...granting("teardown_frameworks") });

  test.each(["view_frameworks", "view_tasks"] as const)("a kill, without %s", (action) => {
    const scene = sceneHiding(action);
    const [real, unknown] = ["t1", "t2"].map((id) =>
      JSON.stringify(command(scene.world, { ...killOf(scene, id), principal: "guest" })).replace(id, "ID"),
    );
    expect([real, scene.agent.heard()]).toEqual([unknown, []]);
    expect([statusFor("ops", scene, killOf(scene)), scene.agent.heard()]).toEqual(["accepted", ["kill t1"]]);
  });

  test("dropping a tombstone", () => {
    const scene = sceneHiding("view_frameworks");
    scene.app.teardown();
    command(scene.world, { type: "markAgentGone", agentId: scene.agent.id });
    const drop = { type: "dropTombstone", frameworkId: scene.app.id } as const;
    expect(["guest", "ops"].map((who) => statusFor(who, scene, drop))).toEqual(["notFound", "done"]);
  });

  const takeDown = ({ world }: Scene) => {
    schedule(world, [MACHINE]);
    command(world, { type: "machinesDown", machines: [MACHINE] });
  };

  test.each<[HeldOrderName["kind"], Action, (scene: Scene) => unknown]>([
    ["kill", "view_frameworks", ({ app }) => app.kill("t1")],
    ["kill", "view_tasks", ({ app }) => app.kill("t1")],
    ["teardown", "view_frameworks", ({ app }) => app.teardown()],
    ["down", "get_maintenance_statuses", takeDown],
  ])("deciding on a held %s, without %s", (kind, action, order) => {
    const scene = sceneHiding(action);
    const { world, agent, app } = scene;
    agent.reachable = false;
    order(scene);
    world.restart({ backup: world.backUp() });
    agent.reregister();
    const decide = (who: string, decision: "carry-out" | "discard") =>
      statusFor(who, scene, { type: "decideHeld", kind, decision, agentId: agent.id, frameworkId: app.id });
    const guest = new Sight(world.state.config.acls, "guest");
    const held = [...heldOrders(world.state)].filter((each) => each.kind === kind);

    expect([decide("guest", "carry-out"), decide("guest", "discard")]).toEqual(["notFound", "notFound"]);
    expect(held.map((each) => guest.heldOrder(each))).toEqual([false]);
    expect(decide("ops", "discard")).toBe("done");
  });
});

test.each<[Action, Action, (scene: Scene) => OperatorCommand]>([
  ["teardown_frameworks", "view_frameworks", ({ app }) => ({ type: "teardown", frameworkId: app.id })],
  [
    "reserve_resources",
    "view_roles",
    ({ agent }) => ({ type: "operate", agentId: agent.id, operation: RESERVE }),
  ],
  ["update_weights", "view_roles", () => ({ type: "updateWeights", weights: [{ role: "db", weight: 2 }] })],
  ["update_quotas", "get_quotas", () => ({ type: "updateQuota", configs: [{ role: "db" }], force: false })],
  ["update_quotas", "get_quotas", () => ({ type: "removeQuota", role: "db" })],
  [
    "update_maintenance_schedules",
    "get_maintenance_schedules",
    () => ({ type: "updateSchedule", schedule: {} }),
  ],
  ["start_maintenances", "get_maintenance_statuses", () => ({ type: "machinesDown", machines: [MACHINE] })],
  ["stop_maintenances", "get_maintenance_statuses", () => ({ type: "machinesUp", machines: [MACHINE] })],
])("only a rule in %s lets a call of Mesos's change what %s hides", (change, view, commandIn) => {
  const isForbidden = (acls: ACLs) => {
    const scene = sceneWith(acls);
    return statusFor("guest", scene, commandIn(scene)) === "forbidden";
  };
  expect([hiding(view), { ...hiding(view), ...granting(change) }, {}].map(isForbidden)).toEqual([
    true,
    false,
    false,
  ]);
});
