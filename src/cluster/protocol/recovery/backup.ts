import { agentRestored, isWrittenOff } from "../../model/agent.js";
import { isClaimed } from "../../model/claim.js";
import { executorRestored } from "../../model/executor.js";
import { issuersRestored } from "../../model/forgotten-agents.js";
import { cancelAbsenceTimer, frameworkRestored, tombstoneRestored } from "../../model/framework.js";
import type { Steps } from "../../model/lane.js";
import { setMachine } from "../../model/machine.js";
import type { Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { killsHeld } from "../../model/stop-lists.js";
import { isCondemned, isUnwantedOnReturn, taskRestored, taskRetired } from "../../model/task.js";
import { refreshAvailability } from "../agents/availability.js";
import { awaitRecovered } from "../frameworks/connection.js";

/**
 * At the first start from a backup or an import, which say what was true once. Every order in them is held, and every
 * deadline is dropped. From then on the registry is the master's own.
 */
export function* holdRestoredOrders(state: State): Steps {
  for (const framework of state.frameworks.values()) {
    frameworkRestored(state, framework);
    if (!framework.contact.absenceTimer) continue;
    cancelAbsenceTimer(framework);
    awaitRecovered(state, framework);
  }
  issuersRestored(state);
  for (const tombstone of state.tombstones.values()) tombstoneRestored(state, tombstone);
  for (const { record } of state.machines.values())
    if (record.down) setMachine(state, { ...record, held: true });
  for (const agent of state.agents.values()) {
    agentRestored(state, agent);
    for (const tenancy of agent.tenancies.values()) holdKills(state, tenancy);
    if (!isWrittenOff(agent)) refreshAvailability(state, agent);
    yield;
  }
  state.turn.log(
    "info",
    "The registry is from a backup or an import. Its orders are held: see holdfast held",
  );
}

function holdKills(state: State, { agent, framework, tasks, executors }: Tenancy): void {
  // Their ids may be live again. An agent that still has such an end reports it itself.
  for (const task of tasks.values()) if (!isClaimed(task)) taskRetired(state, task);
  const doomed = [...tasks.values()].filter(
    (task) => task.kill || isCondemned(task) || isUnwantedOnReturn(state, task),
  );
  const dismissed = [...executors.values()].filter(isCondemned);
  killsHeld(
    agent,
    framework.id,
    doomed.map(({ id }) => id),
    dismissed.map(({ id }) => id),
  );
  for (const task of tasks.values()) taskRestored(state, task);
  for (const executor of executors.values()) executorRestored(state, executor);
}
