/** All that the master does only because an agent is Mesos's own. Each function is one quirk of such an agent. */

import { some } from "../../../collections/sets.js";
import type { StatusUpdate } from "../../../wire/generated/internal.js";
import type { TaskState } from "../../../wire/generated/mesos.js";
import { hasCapability } from "../../../wire/meanings.js";
import { acknowledgedEndOf } from "../../model/acknowledgements.js";
import type { Agent, Framework, Task, Tenancy } from "../../model/records.js";
import type { State } from "../../model/state.js";

/** What a stock agent reports for an executor that never started, and for any container that ends without a status. */
const NO_EXIT_STATUS = -1;

/** A launch is pending on a stock agent while it is authorized and old sandboxes are spared: milliseconds. */
const LONGEST_PENDING_MS = 60_000;

/** An agent has a framework for seconds after its last task, while an executor exits. This is ample. */
const LONGEST_LINGERING_MS = 10 * 60_000;

/** The bundled agent is known by this one flag, and has none of the quirks. */
function isStock({ profile }: Agent): boolean {
  return !profile.acknowledgesShutdown;
}

/** It does not say when a framework has stopped, so it has to be asked. */
export function stopsFrameworksSilently(agent: Agent): boolean {
  return isStock(agent);
}

/**
 * If it gets ShutdownFramework between recording an executor and asking for its container, it keeps that framework
 * until it restarts. It cleans up if only the executor is told to stop.
 */
export function wouldLeakFramework({ agent, framework, tasks, executors }: Tenancy): boolean {
  return (
    isStock(agent) &&
    (agent.unaccounted.has(framework.id) ||
      some(tasks.values(), ({ state }) => state === "TASK_STAGING") ||
      some(executors.values(), ({ stage }) => stage === "starting"))
  );
}

/**
 * It must have let an ended task go before it gets a new one with that id, and may yet answer a kill of the old one
 * with an end of its own. Returns the ping whose pong will rule out both, if that is still to come.
 */
export function pingBeforeIdReuse({ tenancy: { agent }, description }: Task): number | undefined {
  const nextPing = acknowledgedEndOf(agent, description)?.nextPing;
  return nextPing !== undefined && isStock(agent) && !agent.contact.hasAnswered(nextPing)
    ? nextPing
    : undefined;
}

/**
 * It reports the exit of an executor that never started only when it gets round to that launch. An inventory may have
 * ended the executor first, and its id may have been launched again since.
 */
export function mayBeExitOfEarlierLaunch({ nowMs }: State, agent: Agent, status: number): boolean {
  const hasMissedOne =
    agent.state.name === "RECOVERED" || agent.contact.exitMissedMs > nowMs - LONGEST_PENDING_MS;
  return status === NO_EXIT_STATUS && isStock(agent) && hasMissedOne;
}

/**
 * It holds its updates back until its inventory is answered, and discards them with a framework's last task. So a
 * launch that it refuses in between ends without a word. If it still has the task, it ignores a question about it.
 */
export function mayEndUnheard({ state, tenancy }: Task): boolean {
  return state === "TASK_STAGING" && isStock(tenancy.agent);
}

/** Once it has been told of a drain it drops every launch until it is empty, and no message undoes that. */
export function finishesEveryDrain(agent: Agent): boolean {
  return isStock(agent);
}

/** If it is told of a drain's `mark_gone`, it reports TASK_KILLING as TASK_GONE_BY_OPERATOR while the task still runs. */
export function mustNotHearOfMarkGone(agent: Agent): boolean {
  const { drain } = agent;
  return !!drain?.info.config.mark_gone && !drain.held && isStock(agent);
}

/** The state that it would have reported for a task that has ended, had it been told of `mark_gone`. */
export function drainedState(agent: Agent, framework: Framework | undefined, reported: TaskState): TaskState {
  const isGone =
    reported === "TASK_KILLED" &&
    mustNotHearOfMarkGone(agent) &&
    hasCapability(framework?.info, "PARTITION_AWARE");
  return isGone ? "TASK_GONE_BY_OPERATOR" : reported;
}

/**
 * It passes on whatever an executor says, also of a task id that it does not hold. Only for one that it holds does it
 * add the latest state.
 */
export function isAboutNoTaskOfIts(agent: Agent, update: StatusUpdate): boolean {
  return isStock(agent) && update.latest_state === undefined;
}

/** A launch does not refresh the pid and settings of a framework that it still has from earlier work. */
export function mayHaveOldSettings({ nowMs }: State, { agent, framework, contact }: Tenancy): boolean {
  return (
    !contact.hasLaunched && isStock(agent) && framework.contact.announcedMs > nowMs - LONGEST_LINGERING_MS
  );
}
