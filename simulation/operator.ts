/** What an operator does to quota, weights and the service of machines. */

import type { AgentId } from "../src/cluster/ids.js";
import type { OperatorCommand } from "../src/cluster/inputs.js";
import { heldOrders } from "../src/cluster/model/held-orders.js";
import type { MachineID, Value_Scalar } from "../src/wire/generated/mesos.js";
import type { ModelAgent } from "./agents/agent.js";
import type { Milestone } from "./reach.js";
import type { World } from "./world.js";

const QUOTA_ROLES = ["web", "db"] as const;

/** From less than one task to more than one agent. */
const QUOTA_SIZES = { cpus: [0.4, 1, 1.5, 3], mem: [40, 100, 600] } as const;

function order({ master, stage }: World, command: OperatorCommand, milestone?: Milestone): void {
  master.post({ type: "operator", command }, ({ status }) => {
    if (milestone && status === "done") stage.reach.count(milestone);
  });
}

export function setQuota(world: World): void {
  const { random } = world.stage;
  const guarantees = new Map<string, Value_Scalar>();
  const limits = new Map<string, Value_Scalar>();
  for (const name of random.percent(30) ? (["cpus", "mem"] as const) : (["cpus"] as const)) {
    const sizes = [random.pick<number>(QUOTA_SIZES[name]), random.pick<number>(QUOTA_SIZES[name])];
    if (random.percent(70)) guarantees.set(name, { value: Math.min(...sizes) });
    if (random.percent(60)) limits.set(name, { value: Math.max(...sizes) });
  }
  const configs = [{ role: random.pick(QUOTA_ROLES), guarantees, limits }];
  order(world, { type: "updateQuota", configs, force: random.percent(70) }, "quota set");
}

export function removeQuota(world: World): void {
  const role = world.stage.random.pick([...(world.master.cluster?.state.quotas.keys() ?? [])]);
  if (role) order(world, { type: "removeQuota", role }, "quota removed");
}

export function setWeight(world: World): void {
  const { random } = world.stage;
  const weights = [{ role: random.pick(["web", "db", "web/batch"]), weight: random.pick([0.5, 1, 3]) }];
  order(world, { type: "updateWeights", weights }, "weight set");
}

export function deactivate(world: World, { id }: ModelAgent): void {
  if (id) order(world, { type: "deactivateAgent", agentId: id as AgentId }, "agent deactivated");
}

export function reactivate(world: World, { id }: { readonly id: string | undefined }): void {
  if (id) order(world, { type: "reactivateAgent", agentId: id as AgentId }, "agent reactivated");
}

export function drain(world: World, { id }: ModelAgent): void {
  const config = { mark_gone: world.stage.random.percent(25) };
  if (id) order(world, { type: "drainAgent", agentId: id as AgentId, config });
}

export function markGone(world: World, { id }: ModelAgent): void {
  if (id) order(world, { type: "markAgentGone", agentId: id as AgentId });
}

/** The operator does not look whether the machine has really stopped. */
export function takeDown(
  world: World,
  { info: { hostname } }: ModelAgent,
  downMs: number,
  noticeMs = world.stage.random.delay(300, 3000),
): void {
  const { stage, master } = world;
  const machine: MachineID = { hostname, ip: hostname };
  const scheduled = Array.from(master.cluster?.state.machines.values() ?? [], ({ record }) => record.id);
  const window = { machine_ids: [...scheduled, machine], unavailability: { start: { nanoseconds: 0 } } };
  order(world, { type: "updateSchedule", schedule: { windows: [window] } });
  stage.after(noticeMs, () => {
    if (stage.isHealed) return;
    order(world, { type: "machinesDown", machines: [machine] }, "machine down");
    stage.after(downMs, () => order(world, { type: "machinesUp", machines: [machine] }, "machine up"));
  });
}

/** Each by the toss of a coin. */
export function decideHeld(world: World): boolean {
  const state = world.master.cluster?.state;
  const orders = state ? [...heldOrders(state)] : [];
  for (const held of orders) {
    const { agent, framework } = {
      agent: undefined,
      framework: undefined,
      ...held,
      ...("tenancy" in held && held.tenancy),
    };
    const decision = world.stage.random.pick(["carry-out", "discard"] as const);
    const name = { kind: held.kind, agentId: agent?.id, frameworkId: framework?.id };
    world.stage.reach.count(`${held.kind} held`);
    order(world, { type: "decideHeld", decision, ...name }, `held order: ${decision}`);
  }
  return orders.length > 0;
}

/** Asks for whatever is out of service to be put back, and names the first such thing. A drain must finish first. */
export function restoreService(world: World): string | undefined {
  const state = world.master.cluster?.state;
  if (!state) return "the master is down";
  if (decideHeld(world)) return "an order is held";
  // These would be awaited for ever, or for ten minutes.
  for (const { id } of state.config.frameworkReregisterTimeoutMs ? [] : state.frameworks.values()) {
    if (
      !world.liveSchedulers.some(({ frameworkId }) => frameworkId === id) &&
      state.frameworks.get(id)?.state.name === "RECOVERED"
    )
      order(world, { type: "teardown", frameworkId: id });
  }
  const machines = Array.from(state.machines.values(), ({ record }) => record);
  for (const { id, down } of machines) if (down) order(world, { type: "machinesUp", machines: [id] });
  if (machines.length > 0) {
    order(world, { type: "updateSchedule", schedule: {} });
    return "a machine is in the schedule";
  }
  const resting = [...state.agents.inState("CONNECTED")].filter(({ deactivated }) => deactivated);
  for (const agent of resting) reactivate(world, agent);
  return resting.map(({ id, drain }) => `agent ${id} is ${drain?.info.state ?? "deactivated"}`)[0];
}
