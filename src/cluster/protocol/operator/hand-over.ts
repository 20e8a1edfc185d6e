/** While `holdfast export` waits for Mesos to lead. */

import { some } from "../../../collections/sets.js";
import { DONE, type OperatorCommand, type Outcome, type Refusal, refuse } from "../../inputs.js";
import { isConnected, isRegistered } from "../../model/agent.js";
import { isRemoving } from "../../model/framework.js";
import { heldOrders } from "../../model/held-orders.js";
import { isHeldDown } from "../../model/machine.js";
import type { State } from "../../model/state.js";
import { registryMarkedOld } from "../../model/stored.js";

/** The command repeats itself far sooner, so this is how long the settings stay shut if it is killed. */
const HAND_OVER_MS = 10_000;

/** What these change, agents tell the next master themselves. */
const HARMLESS: ReadonlySet<OperatorCommand["type"]> = new Set([
  "handOver",
  "operate",
  "killTask",
  "dropTombstone",
]);

/** If this master stops meanwhile, its registry is left marked as old, since the cluster goes on without it. */
export function handOver(state: State): Outcome {
  if (!state.handOver) {
    const obstacle = obstacleToHandOver(state);
    if (obstacle) return refuse("conflict", obstacle);
    registryMarkedOld(state, true);
    state.turn.log("info", "The cluster is being handed over to Mesos, so its settings cannot change");
  }
  state.handOver?.cancel();
  state.handOver = state.timers.at(state.nowMs + HAND_OVER_MS, () => {
    state.handOver = undefined;
    registryMarkedOld(state, false);
    state.turn.log("info", "The hand-over has ended, and this master goes on");
  });
  return DONE;
}

function obstacleToHandOver(state: State): string | undefined {
  if (some(state.frameworks.values(), isRemoving))
    return "Mesos would take the tasks of a framework that is being removed for live ones. Wait until holdfast removals lists nothing.";
  if (some(heldOrders(state), () => true))
    return "Mesos would carry out the held orders. Decide on those that holdfast held lists.";
  // Only a connected agent shows whether such an order would stop anything.
  const away = [...state.agents.values()].find(
    (agent) =>
      !isConnected(agent) &&
      isRegistered(agent) &&
      (isHeldDown(state, agent) || (agent.drain?.held && agent.tenancies.size > 0)),
  );
  return (
    away &&
    `Mesos would carry out a held order on the agent ${away.id}, which is away. Bring it back, or mark it gone.`
  );
}

/** A change that came after the command's last look would be acknowledged, and then lost. */
export function refusalDuringHandOver(state: State, { type }: OperatorCommand): Refusal | undefined {
  if (!state.handOver || HARMLESS.has(type)) return undefined;
  return refuse("busy", "holdfast export is handing the cluster over to Mesos. Try again once Mesos leads.");
}
