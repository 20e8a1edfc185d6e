/** The cluster's totals of tasks, operations and removals. */

import { Tally } from "../../../collections/tally.js";
import { Offer_Operation_Type, TaskState } from "../../../wire/generated/mesos.js";
import { isTerminal } from "../../../wire/meanings.js";
import { isUnreachable } from "../../model/agent.js";
import { claimsOf } from "../../model/claim.js";
import { isPending, operationsOf } from "../../model/operation.js";
import type { State } from "../../model/state.js";
import type { Views } from "../views.js";
import {
  counter,
  type Family,
  gauge,
  MESOS_RESOURCES,
  resourceSample,
  type Sample,
  sample,
  shortName,
} from "./family.js";

export const ENDED_STATES = [...TaskState.names.values()].filter(isTerminal);
export const LIVE_STATES = [...TaskState.names.values()].filter((state) => !isTerminal(state));

const OPERATION_TYPES = [...Offer_Operation_Type.names.values()].filter(
  (type) => type !== "UNKNOWN" && type !== "LAUNCH" && type !== "LAUNCH_GROUP",
);
const OPEN_OPERATION_STATES = ["PENDING", "RECOVERING", "UNREACHABLE"];
const OPERATION_ENDS = ["FINISHED", "FAILED", "ERROR", "DROPPED", "GONE_BY_OPERATOR"];

export function taskFamilies({ frameworks, counters }: State, views: Views): Family[] {
  const live = new Tally<TaskState>();
  const checked = new Tally();
  for (const framework of frameworks.values()) {
    const own = views.of(framework);
    for (const [state, count] of own.taskStates) live.add(state, count);
    for (const [health, count] of own.health) checked.add(health, count);
  }
  const planned = counters.happenings.of("plannedTaskLoss");
  const byState = (states: readonly TaskState[], tally: Tally<TaskState>) =>
    states.map((state) =>
      sample(`master/tasks_${shortName(state)}`, tally.of(state), { state: shortName(state) }),
    );
  const reasons = Array.from(counters.taskEndReasons, ([key, value]) => {
    const [state = "", source = "", reason = ""] = key.split("/").map(shortName);
    return sample(`master/${key.toLowerCase().replaceAll("_agent", "_slave")}`, value, {
      state,
      source,
      reason,
    });
  });
  return [
    gauge("tasks", "Tasks that have not ended, by state.", byState(LIVE_STATES, live)),
    counter("tasks_ended", "Tasks that ended or were refused.", byState(ENDED_STATES, counters.taskEnds)),
    gauge(
      "checked_tasks",
      "Live tasks, by the latest result of their health checks.",
      ["healthy", "unhealthy"].map((health) =>
        sample(`holdfast/tasks_${health}`, checked.of(health), { health }),
      ),
    ),
    counter("tasks_lost", "Tasks that were lost, by whether a drain or maintenance accounts for it.", [
      sample("holdfast/tasks_lost_planned", planned, { planned: "true" }),
      sample("holdfast/tasks_lost_unplanned", counters.taskEnds.of("TASK_LOST") - planned, {
        planned: "false",
      }),
    ]),
    counter("task_end_reasons", "Tasks that ended or became unreachable, by reason.", reasons),
  ];
}

export function operationFamilies({ agents, counters }: State): Family[] {
  const tally = new Tally<string>(counters.operationEnds);
  for (const agent of agents.values()) {
    for (const operation of agent.operations.values()) {
      const { info, latest_status } = operation.record;
      const state = isUnreachable(agent) ? "OPERATION_UNREACHABLE" : latest_status.state;
      if (isPending(operation)) tally.add(`${info.type}/${state}`);
    }
  }
  const total = (types: readonly string[], states: readonly string[]) =>
    types
      .flatMap((type) => states.map((state) => tally.of(`${type}/OPERATION_${state}`)))
      .reduce((a, b) => a + b);
  const byState = (states: readonly string[]) =>
    states.flatMap((name): Sample[] => {
      const state = name.toLowerCase();
      const byType = OPERATION_TYPES.map((type) =>
        sample(`master/operations/${shortName(type)}/${state}`, total([type], [name]), {
          type: shortName(type),
          state,
        }),
      );
      return [{ key: `master/operations/${state}`, value: total(OPERATION_TYPES, [name]) }, ...byType];
    });
  const everyState = [...OPEN_OPERATION_STATES, ...OPERATION_ENDS];
  return [
    gauge("operations", "Operations that have not ended.", byState(OPEN_OPERATION_STATES)),
    counter("operations_ended", "Operations that ended or were refused.", [
      ...byState(OPERATION_ENDS),
      { key: "master/operations/total", value: total(OPERATION_TYPES, everyState) },
      ...OPERATION_TYPES.map((type) => ({
        key: `master/operations/${shortName(type)}/total`,
        value: total([type], everyState),
      })),
    ]),
  ];
}

export function removalFamilies(state: State, views: Views, nowMs: number): Family[] {
  const held = new Tally();
  let count = 0;
  let oldestMs = nowMs;
  for (const framework of state.frameworks.values()) {
    if (framework.state.name !== "REMOVING") continue;
    count++;
    oldestMs = Math.min(oldestMs, framework.state.cause.began_ms);
    for (const [name, amount] of views.of(framework).claimed) held.add(name, amount);
    for (const { resources } of claimsOf(operationsOf(state, framework.id)))
      resources.forEachQuantity(({ name }, amount) => held.add(name, amount));
  }
  return [
    gauge("removals", "Frameworks that are being removed.", [sample("holdfast/removals", count)]),
    gauge("removal_oldest_age_seconds", "The age of the oldest removal, or 0.", [
      sample("holdfast/removals/oldest_age_secs", (nowMs - oldestMs) / 1000),
    ]),
    gauge(
      "removal_resources",
      "What frameworks that are being removed still hold.",
      MESOS_RESOURCES.map((name) => resourceSample(`holdfast/removals/${name}_held`, name, held.of(name))),
    ),
    counter("unaccounted_releases", "Releases of resources that the books did not hold.", [
      sample("holdfast/unaccounted_releases", state.counters.happenings.of("unaccountedRelease")),
    ]),
  ];
}
