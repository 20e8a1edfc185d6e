import { applyOperation, consumedBy } from "../../../resources/operations.js";
import { Resources } from "../../../resources/resources.js";
import type {
  ExecutorInfo,
  Offer_Operation,
  OfferID,
  TaskInfo,
  Task as WireTask,
} from "../../../wire/generated/mesos.js";
import type { Call_Accept } from "../../../wire/generated/scheduler.js";
import { stateFor } from "../../../wire/meanings.js";
import { denial } from "../../access/acls.js";
import { needsOfOperation, needsOfTasks } from "../../access/needs.js";
import { type ExecutorId, executorIdOf, type TaskId } from "../../ids.js";
import { executorAdded } from "../../model/executor.js";
import { linkOf } from "../../model/framework.js";
import { offerEnded, openOffer } from "../../model/offer.js";
import { isConversion } from "../../model/operation.js";
import type { Agent, Framework, Offer } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { launchQueued, taskAdded } from "../../model/task.js";
import { tenancyOf } from "../../model/tenancy.js";
import type { LaunchContext } from "../../validation/launch-context.js";
import { prepareOperation, tasksOf } from "../../validation/prepare.js";
import { validateTask } from "../../validation/task.js";
import { validateTaskGroup } from "../../validation/task-group.js";
import { dismiss, tellStatus } from "../frameworks/tell.js";
import { checkOperation, startOperation } from "../operations/apply.js";
import { refuseOperation } from "../operations/feedback.js";
import { statusAbout, type Verdict } from "../tasks/statuses.js";
import { filterUnwanted } from "./offers.js";

/** One ACCEPT as it works through its operations. */
interface Acceptance {
  readonly state: State;
  readonly framework: Framework;
  readonly agent: Agent;
  readonly role: string;
  /** What is still unused. A shared volume stays in here however many tasks use it. */
  remaining: Resources;
}

export function accept(state: State, framework: Framework, call: Call_Accept): void {
  const ids = call.offer_ids ?? [];
  const offers = new Set(ids.flatMap((id) => openOffer(state, framework, id) ?? []));
  const [first] = offers;
  const problem = checkOffers(state, framework, ids, offers);
  for (const offer of offers) offerEnded(state, offer);
  if (problem !== undefined || !first) {
    const verdict: Verdict = {
      state: stateFor(framework.info, "TASK_DROPPED"),
      reason: "REASON_INVALID_OFFERS",
      message: `The offers are not valid: ${problem}`,
    };
    for (const operation of call.operations ?? []) reject(state, framework, operation, verdict);
    return;
  }

  state.counters.of(framework).offers.add("accepted", offers.size);
  const offered = Resources.sum([...offers].map(({ allocation }) => allocation.resources)).withSingleCopies();
  const { agent, allocation } = first;
  const acceptance: Acceptance = { state, framework, agent, role: allocation.role, remaining: offered };
  for (const operation of call.operations ?? []) {
    const refusal = perform(acceptance, operation);
    if (refusal !== undefined) reject(state, framework, operation, invalid(operation, refusal));
  }
  // What an operation made was not in the offer, so the framework has not turned it down.
  filterUnwanted(state, { ...allocation, resources: acceptance.remaining.intersect(offered) }, call.filters);
}

function checkOffers(
  state: State,
  framework: Framework,
  ids: readonly OfferID[],
  [first, ...others]: Set<Offer>,
): string | undefined {
  const unknown = ids.find((id) => !openOffer(state, framework, id));
  if (unknown) return `offer ${unknown.value} was used, declined or rescinded. Wait for a new one`;
  if (!first) return "'offer_ids' is empty. Name at least one offer";
  if (ids.length > others.length + 1) return "'offer_ids' names an offer twice. Name each once";
  if (others.some(({ agent }) => agent !== first.agent))
    return "they are for different agents. Accept each apart";
  if (others.some(({ allocation }) => allocation.role !== first.allocation.role)) {
    return "they are for different roles. Accept each apart";
  }
  return undefined;
}

/** Carries out one operation, or returns why all of it is refused. */
function perform(acceptance: Acceptance, requested: Offer_Operation): string | undefined {
  const { framework, role } = acceptance;
  const operation = prepareOperation(requested, { role, frameworkId: framework.wireId });
  if (typeof operation === "string") return operation;
  if (operation.type !== "LAUNCH" && operation.type !== "LAUNCH_GROUP")
    return performOperation(acceptance, operation);

  const group = operation.type === "LAUNCH_GROUP" ? operation.launch_group : undefined;
  if (group) {
    if (!mayRun(acceptance, tasksOf(operation), "REASON_TASK_GROUP_UNAUTHORIZED")) return undefined;
    const problem = validateTaskGroup(group.task_group, group.executor, launchContext(acceptance));
    if (problem === undefined) launch(acceptance, tasksOf(operation), group.executor);
    return problem;
  }
  for (const task of tasksOf(operation)) {
    if (!mayRun(acceptance, [task], "REASON_TASK_UNAUTHORIZED")) continue;
    const problem = validateTask(task, launchContext(acceptance));
    if (problem === undefined) launch(acceptance, [task], undefined);
    else refuseTask(acceptance.state, framework, task, invalid(operation, problem));
  }
  return undefined;
}

/** If the ACLs refuse any of the tasks, all of them are answered with the error. */
function mayRun(
  { state, framework }: Acceptance,
  tasks: readonly TaskInfo[],
  reason: Verdict["reason"],
): boolean {
  const { acls } = state.config;
  const message = acls && denial(acls, framework.info.principal, needsOfTasks(tasks, framework.info));
  if (message === undefined) return true;
  for (const task of tasks)
    tellStatus(state, framework, statusAbout(state, task, { state: "TASK_ERROR", reason, message }));
  return false;
}

function launchContext({ framework, agent, role, remaining }: Acceptance): LaunchContext {
  const tenancy = agent.tenancies.get(framework.id);
  return {
    frameworkId: framework.id,
    frameworkInfo: framework.info,
    agentId: agent.id,
    agentCapabilities: agent.profile.capabilities,
    role,
    available: remaining,
    // A lost task's id may be used elsewhere. On its own agent, the new task would hide the old one for good.
    isTaskIdInUse: (id) =>
      framework.tasks.get(id as TaskId)?.some((task) => !task.loss || task.tenancy === tenancy) ?? false,
    executor: (id) => tenancy?.executors.get(id as ExecutorId)?.info,
    isKnownInPart: (id) => tenancy?.executors.get(id as ExecutorId)?.isPartial ?? false,
    tasksOfExecutor: (id) =>
      [...(tenancy?.tasks.values() ?? [])]
        .map(({ description }) => description)
        .filter(({ executor_id, task_id }) => (executor_id ?? task_id).value === id),
  };
}

function launch(
  acceptance: Acceptance,
  infos: readonly TaskInfo[],
  groupExecutor: ExecutorInfo | undefined,
): void {
  const { state, framework, agent, role } = acceptance;
  const tenancy = tenancyOf(state, agent, framework);
  const members = infos.map((info) => ({
    info,
    task: taskAdded(state, tenancy, role, describeTask(info, framework)),
  }));
  const claims = members.map(({ task }) => task.allocation);
  const executor = groupExecutor ?? infos[0]?.executor;
  if (executor && !tenancy.executors.has(executorIdOf(executor.executor_id))) {
    claims.push(executorAdded(state, tenancy, role, executor).allocation);
  }
  for (const { resources } of claims)
    acceptance.remaining = acceptance.remaining.minus(resources.nonShared());
  // As in Mesos, a LAUNCH counts once for each of its tasks.
  state.counters.of(framework).operations.add(groupExecutor ? "LAUNCH_GROUP" : "LAUNCH");
  launchQueued(state, tenancy, { sequence: state.ids.next(), members, groupExecutor });
}
function describeTask(info: TaskInfo, framework: Framework): WireTask {
  const { name, task_id, agent_id, resources, limits, labels, discovery, container } = info;
  return {
    name,
    task_id,
    framework_id: framework.wireId,
    executor_id: info.executor?.executor_id,
    agent_id,
    state: "TASK_STAGING",
    resources,
    limits,
    labels,
    discovery,
    container,
    health_check: info.health_check,
    kill_policy: info.kill_policy,
    user: info.command?.user ?? info.executor?.command?.user,
  };
}
function performOperation(acceptance: Acceptance, operation: Offer_Operation): string | undefined {
  const { state, framework, agent, role, remaining } = acceptance;
  const link = linkOf(framework);
  if (operation.id && link?.kind === "driver") {
    const problem = "An operation's 'id' asks for feedback, which only the HTTP scheduler API gives";
    dismiss(state, link, problem);
    return problem;
  }
  const requester = { framework, role, principal: framework.info.principal };
  const problem =
    checkOperation(state, agent, operation, requester) ??
    denial(state.config.acls, requester.principal, needsOfOperation(operation, agent.total));
  if (problem !== undefined) return problem;

  const consumed = consumedBy(operation);
  const converted = isConversion(operation) ? applyOperation(remaining, operation) : undefined;
  if (typeof converted === "string") return converted;
  if (!converted && !remaining.contains(consumed)) {
    return `${operation.type} needs ${consumed}, but the offers have only ${remaining}`;
  }
  // Only the agent can say that a resize worked, so as in Mesos its result cannot be used in the same call.
  const resizes = operation.type === "GROW_VOLUME" || operation.type === "SHRINK_VOLUME";
  acceptance.remaining = converted && !resizes ? converted : remaining.minus(consumed);
  state.counters.of(framework).operations.add(operation.type ?? "UNKNOWN");
  startOperation(state, agent, operation, requester);
  return undefined;
}

function invalid({ type }: Offer_Operation, message: string): Verdict {
  const reason = type === "LAUNCH_GROUP" ? "REASON_TASK_GROUP_INVALID" : "REASON_TASK_INVALID";
  return { state: "TASK_ERROR", reason, message };
}

function reject(state: State, framework: Framework, operation: Offer_Operation, verdict: Verdict): void {
  if (operation.type !== "LAUNCH" && operation.type !== "LAUNCH_GROUP") {
    refuseOperation(state, framework, operation, verdict.message);
    return;
  }
  for (const task of tasksOf(operation)) refuseTask(state, framework, task, verdict);
}

function refuseTask(state: State, framework: Framework, task: TaskInfo, verdict: Verdict): void {
  const status = statusAbout(state, task, verdict);
  state.counters.countRefusedTask(status);
  tellStatus(state, framework, status);
}
