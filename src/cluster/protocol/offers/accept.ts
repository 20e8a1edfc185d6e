import { batches } from "../../../collections/iterables.js";
import { withCause } from "../../../log/tasks.js";
import { applyOperation, consumedBy } from "../../../resources/operations.js";
import { Resources } from "../../../resources/resources.js";
import type {
  ExecutorInfo,
  Offer_Operation,
  OfferID,
  TaskInfo,
  TaskStatus,
  Task as WireTask,
} from "../../../wire/generated/mesos.js";
import type { Call_Accept } from "../../../wire/generated/scheduler.js";
import { stateFor } from "../../../wire/meanings.js";
import { denial } from "../../access/acls.js";
import { needsOfOperation, needsOfTasks } from "../../access/needs.js";
import { agentIdOf, type ExecutorId, executorIdOf, type TaskId } from "../../ids.js";
import { isUnreachable } from "../../model/agent.js";
import { executorAdded } from "../../model/executor.js";
import { linkOf } from "../../model/framework.js";
import type { Steps } from "../../model/lane.js";
import { offerEnded, offerSetAside, openOffer } from "../../model/offer.js";
import { isConversion } from "../../model/operation.js";
import type { Agent, Framework, Offer } from "../../model/records.js";
import { launchRefused } from "../../model/runs.js";
import type { State } from "../../model/state.js";
import { launchQueued, taskAdded } from "../../model/task.js";
import { tenancyOf } from "../../model/tenancy.js";
import type { LaunchContext } from "../../validation/launch-context.js";
import { prepareOperation, tasksOf } from "../../validation/prepare.js";
import type { Problem } from "../../validation/problem.js";
import { SIZE_PER_EFFORT, sizeOf, sizeOfFixed } from "../../validation/size.js";
import { validateTask } from "../../validation/task.js";
import { validateTaskGroup } from "../../validation/task-group.js";
import { dismiss, tellStatus } from "../frameworks/tell.js";
import { mustYield } from "../lanes.js";
import { checkOperation, startOperation } from "../operations/apply.js";
import { refuseOperation } from "../operations/feedback.js";
import { statusAbout, type Verdict } from "../tasks/statuses.js";
import { refusalMs } from "./offers.js";
import { withdrawOffers } from "./rescind.js";

/** Checking and booking one step costs this many effects, and one more for so many kinds and ranges of resources. */
const EFFORT = { launch: { base: 6, parts: 500 }, operation: { base: 16, parts: 25 } };

/** Putting this many tasks into the master's form costs about as much as launching one. */
const PREPARED_PER_STEP = 20;

/** One ACCEPT as it works through its operations. */
interface Acceptance {
  readonly state: State;
  readonly framework: Framework;
  readonly agent: Agent;
  readonly role: string;
  /** What is still unused. A shared volume stays in here however many tasks use it. */
  remaining: Resources;
  /** Set if that was taken back while the call waited for its next turn. */
  withdrawal: Verdict | undefined;
}

export function* accept(state: State, framework: Framework, call: Call_Accept): Steps {
  const { offer_ids: ids = [], operations = [] } = call;
  const offers = new Set(ids.flatMap((id) => openOffer(state, framework, id) ?? []));
  const [first] = offers;
  const problem = checkOffers(state, framework, ids, offers);
  if (problem !== undefined || !first) {
    withdrawOffers(state, offers, "discard");
    const verdict = invalidOffers(framework, problem);
    for (const operation of operations) yield* reject(state, framework, operation, verdict);
    return;
  }

  for (const offer of offers) offerEnded(state, offer);
  state.counters.of(framework).offers.add("accepted", offers.size);
  const offered = Resources.sum([...offers].map(({ allocation }) => allocation.resources)).withSingleCopies();
  const { agent, allocation } = first;
  const { role } = allocation;
  const acceptance: Acceptance = { state, framework, agent, role, remaining: offered, withdrawal: undefined };
  for (const [index, operation] of operations.entries()) {
    if (index > 0 && isSpent(acceptance, operation)) yield* pause(acceptance);
    yield* perform(acceptance, operation);
  }
  // What an operation made was not in the offer, so the framework has not turned it down.
  const resources = acceptance.remaining.intersect(offered);
  const isWhole = resources.contains(offered);
  state.allocator.decline({ ...allocation, resources }, state.nowMs, refusalMs(call.filters), isWhole);
}

function invalidOffers({ info }: Framework, problem: Problem): Verdict {
  const message = `The offers are not valid: ${problem}`;
  return { state: stateFor(info, "TASK_DROPPED"), reason: "REASON_INVALID_OFFERS", message };
}

function isSpent({ state, framework, agent, remaining }: Acceptance, next: Offer_Operation): boolean {
  const [{ base, parts }, resources] = isLaunch(next)
    ? [EFFORT.launch, remaining]
    : [EFFORT.operation, agent.total];
  // A group's executor is checked, booked and stored too, and costs twice what a task does.
  const count = next.launch_group ? 2 + tasksOf(next).length : 1;
  return mustYield(state, framework.contact.calls, base * count + resources.partCount / parts);
}

/** Until the next turn what is left is an offer again, so whatever would rescind one takes it back. */
function* pause(acceptance: Acceptance): Steps {
  const { state, framework, agent, role, remaining: resources, withdrawal } = acceptance;
  if (withdrawal) return yield;
  const rest = offerSetAside(state, { agentId: agent.id, frameworkId: framework.id, role, resources });
  yield;
  const isKept = state.offers.has(rest.id);
  if (isKept) offerEnded(state, rest);
  if (isKept && !rest.withdrawal) return;
  acceptance.remaining = Resources.EMPTY;
  acceptance.withdrawal = invalidOffers(framework, "they were rescinded during the call. Wait for a new one");
}

/** What is launched is stored and sent. The framework's settings go with it, but are encoded only once. */
function effortOfSending({ info }: Framework, what: TaskInfo | Offer_Operation): number {
  return (4 * sizeOf(what) + sizeOfFixed(info) / 20) / SIZE_PER_EFFORT;
}

const isLaunch = ({ type }: Offer_Operation): boolean => type === "LAUNCH" || type === "LAUNCH_GROUP";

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

function* perform(acceptance: Acceptance, requested: Offer_Operation): Steps {
  const { state, framework, withdrawal } = acceptance;
  if (withdrawal) return yield* reject(state, framework, requested, withdrawal);
  const operation = yield* prepare(acceptance, requested);
  if (typeof operation !== "string" && operation.type === "LAUNCH")
    return yield* launchEach(acceptance, operation);
  const problem = typeof operation === "string" ? operation : performWhole(acceptance, operation);
  if (problem === undefined) return;
  const verdict = invalid(requested, problem);
  if (!isLaunch(requested)) refuseOperation(state, framework, requested, problem);
  for (const [index, task] of tasksOf(requested).entries()) {
    if (index > 0 && mustYield(state, framework.contact.calls)) yield* pause(acceptance);
    refuseTask(state, framework, task, verdict);
  }
}

/** One malformed task spoils its whole LAUNCH, so all are prepared before any is launched. */
function* prepare(acceptance: Acceptance, requested: Offer_Operation): Steps<Offer_Operation | string> {
  const context = { role: acceptance.role, frameworkId: acceptance.framework.wireId };
  const tasks = tasksOf(requested);
  if (requested.type !== "LAUNCH" || tasks.length <= PREPARED_PER_STEP)
    return prepareOperation(requested, context);
  const prepared: TaskInfo[] = [];
  for (const task_infos of batches(tasks, PREPARED_PER_STEP)) {
    const part = prepareOperation({ ...requested, launch: { task_infos } }, context);
    if (typeof part === "string") return part;
    prepared.push(...tasksOf(part));
    acceptance.state.turn.effort += sizeOf(task_infos) / SIZE_PER_EFFORT;
    if (isSpent(acceptance, requested)) yield* pause(acceptance);
  }
  return { ...requested, launch: { task_infos: prepared } };
}

function* launchEach(acceptance: Acceptance, operation: Offer_Operation): Steps {
  const { state, framework } = acceptance;
  for (const [index, task] of tasksOf(operation).entries()) {
    if (index > 0 && isSpent(acceptance, operation)) yield* pause(acceptance);
    state.turn.effort += effortOfSending(framework, task);
    if (acceptance.withdrawal) refuseTask(state, framework, task, acceptance.withdrawal);
    else if (mayRun(acceptance, [task], "REASON_TASK_UNAUTHORIZED")) {
      const problem = validateTask(task, launchContext(acceptance));
      if (problem === undefined) launch(acceptance, [task], undefined);
      else refuseTask(state, framework, task, invalid(operation, problem));
    }
  }
}

/** Carries out an operation that cannot be done in part, or returns why it is refused. */
function performWhole(acceptance: Acceptance, operation: Offer_Operation): Problem {
  const group = operation.type === "LAUNCH_GROUP" ? operation.launch_group : undefined;
  acceptance.state.turn.effort += effortOfSending(acceptance.framework, operation);
  if (!group) return performOperation(acceptance, operation);
  if (!mayRun(acceptance, tasksOf(operation), "REASON_TASK_GROUP_UNAUTHORIZED")) return undefined;
  const problem = validateTaskGroup(group.task_group, group.executor, launchContext(acceptance));
  if (problem === undefined) launch(acceptance, tasksOf(operation), group.executor);
  return problem;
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
  for (const task of tasks) tellRefusal(state, framework, task, { state: "TASK_ERROR", reason, message });
  return false;
}

function launchContext({ framework, agent, role, remaining }: Acceptance): LaunchContext {
  const tenancy = agent.tenancies.get(framework.id);
  return {
    frameworkId: framework.id,
    agentId: agent.id,
    agentCapabilities: agent.profile.capabilities,
    role,
    available: remaining,
    // A lost task's id may be used elsewhere. On its own agent, the new task would hide the old one for good.
    isTaskIdInUse: (id) =>
      framework.tasks
        .get(id as TaskId)
        ?.some((task) => !task.loss || task.tenancy === tenancy || isUnreachable(task.tenancy.agent)) ??
      false,
    executor: (id) => tenancy?.executors.get(id as ExecutorId)?.info,
    isKnownInPart: (id) => tenancy?.executors.get(id as ExecutorId)?.isPartial ?? false,
    hasCommandTask: (id) =>
      tenancy?.tasks.has(id as TaskId) === true && !tenancy.tasks.get(id as TaskId)?.description.executor_id,
    taskOfExecutor: (id) => {
      if (!tenancy?.executors.has(id as ExecutorId)) return undefined;
      for (const { description } of tenancy.tasks.values())
        if (description.executor_id?.value === id) return description;
      return undefined;
    },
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

/** For when nothing of the offers is left to hold. */
function* reject(state: State, framework: Framework, operation: Offer_Operation, verdict: Verdict): Steps {
  const { calls } = framework.contact;
  if (!isLaunch(operation)) refuseOperation(state, framework, operation, verdict.message);
  for (const task of tasksOf(operation)) {
    refuseTask(state, framework, task, verdict);
    if (mustYield(state, calls)) yield;
  }
  if (mustYield(state, calls)) yield;
}

function refuseTask(state: State, framework: Framework, task: TaskInfo, verdict: Verdict): void {
  state.counters.countRefusedTask(tellRefusal(state, framework, task, verdict));
}

function tellRefusal(state: State, framework: Framework, task: TaskInfo, verdict: Verdict): TaskStatus {
  const status = statusAbout(state, task, verdict);
  launchRefused(state, framework, task, status);
  state.turn.logTask(withCause("Task refused", status.message), {
    task: task.task_id.value,
    taskName: task.name,
    state: status.state,
    reason: status.reason,
    framework: framework.id,
    name: framework.info.name,
    agent: task.agent_id.value,
    hostname: state.agents.get(agentIdOf(task.agent_id))?.profile.info.hostname,
  });
  tellStatus(state, framework, status);
  return status;
}
