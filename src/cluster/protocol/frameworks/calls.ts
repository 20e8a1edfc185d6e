/** Where every call from a scheduler goes. */

import type { FrameworkInfo } from "../../../wire/generated/mesos.js";
import type { Call, Call_Subscribe } from "../../../wire/generated/scheduler.js";
import { frameworkIdOf } from "../../ids.js";
import { ACCEPTED, type Caller, type Outcome, type Refusal, refuse } from "../../inputs.js";
import { isRemoving, isSameLink, isTornDown, linkOf } from "../../model/framework.js";
import type { Steps } from "../../model/lane.js";
import type { Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { validateSchedulerCall } from "../../validation/call.js";
import { rolesOf } from "../../validation/framework.js";
import { type Problem, quote } from "../../validation/problem.js";
import { drop } from "../drop.js";
import { enterLane } from "../lanes.js";
import { answerInverseOffers, liftInverseOfferFilters } from "../maintenance/inverse-offers.js";
import { accept } from "../offers/accept.js";
import { decline } from "../offers/offers.js";
import { acknowledgeOperation } from "../operations/feedback.js";
import { reconcileOperations } from "../operations/reconciliation.js";
import { beginRemoval } from "../removal/removal.js";
import { acknowledge } from "../tasks/acknowledgements.js";
import { messageExecutor, shutdownExecutor } from "../tasks/executors.js";
import { kill } from "../tasks/kill.js";
import { reconcile } from "../tasks/reconciliation.js";
import { DISCONNECTED_ERROR, streamClosed, wakeDriver } from "./connection.js";
import { updateFramework } from "./settings.js";
import { subscribe } from "./subscription.js";
import { dismiss } from "./tell.js";

const SUBSCRIPTION_EFFORT = 10;

/** Their cost follows the number of the framework's roles. */
const FOR_EACH_ROLE: ReadonlySet<Call["type"]> = new Set(["REVIVE", "SUPPRESS", "UPDATE_FRAMEWORK"]);

/** Takes a call from either adapter. */
export function takeSchedulerCall(state: State, from: Caller, call: Call, bytes: number): Outcome {
  const outcome = route(state, from, call, bytes);
  if (from.kind === "driver" && "message" in outcome) {
    drop(state, "schedulerCall", outcome.message, { pid: from.pid, call: call.type });
    // A driver sees no refusal, so as in Mesos's rate limits, it must not go on as if it had been heard.
    if (outcome.status === "busy") dismiss(state, from, outcome.message);
  }
  return outcome;
}

function route(state: State, from: Caller, call: Call, bytes: number): Outcome {
  const problem = validateSchedulerCall(call);
  if (problem !== undefined) return refuse("invalid", problem);

  const framework = call.framework_id && state.frameworks.get(frameworkIdOf(call.framework_id));
  if (call.type === "SUBSCRIBE" && call.subscribe) {
    const steps = takeSubscription(state, from, withPrincipal(call.subscribe, from.principal));
    const outcome = enterLane(state, framework?.contact.calls ?? state.newcomerLane, steps, bytes);
    if ("ticket" in outcome && from.kind === "http" && from.streamId)
      state.waitingStreams.set(from.streamId, "open");
    return outcome;
  }
  if (!framework) {
    return refuse(
      "invalid",
      `No framework has the 'framework_id' ${call.framework_id?.value}. SUBSCRIBE first`,
    );
  }
  const mismatch = checkPrincipal(framework.info, from.principal);
  if (mismatch !== undefined) return refuse("invalid", mismatch);
  if (isRemoving(framework)) return refuseAsRemoved(framework);
  const refusal =
    from.kind === "http" ? admitStream(framework, from.streamId) : admitDriver(state, framework, from);
  return refusal ?? enterLane(state, framework.contact.calls, perform(state, framework, from, call), bytes);
}

function refuseAsRemoved({ id }: Framework): Refusal {
  return refuse("invalid", `Framework ${id} is being removed. SUBSCRIBE without an id for a new one`);
}

function* perform(state: State, framework: Framework, from: Caller, call: Call): Steps<Outcome> {
  if (isTornDown(framework)) return refuseAsRemoved(framework);
  const link = linkOf(framework);
  if (link && !isSameLink(link, from))
    return refuse("forbidden", `Another scheduler has taken framework ${framework.id} over`);
  if (FOR_EACH_ROLE.has(call.type))
    state.turn.effort += rolesOf(call.update_framework?.framework_info ?? framework.info).length;
  const outcome = yield* dispatch(state, framework, call);
  if (from.kind === "driver" && call.type === "UPDATE_FRAMEWORK" && "message" in outcome) {
    dismiss(state, from, outcome.message);
  }
  return outcome;
}

/** A scheduler that authenticated and names no principal is taken to mean its own. */
function withPrincipal(request: Call_Subscribe, authenticated: string | undefined): Call_Subscribe {
  const { framework_info: info } = request;
  if (authenticated === undefined || info.principal !== undefined) return request;
  return { ...request, framework_info: { ...info, principal: authenticated } };
}

function checkPrincipal(info: FrameworkInfo, authenticated: string | undefined): Problem {
  if (authenticated === undefined || authenticated === info.principal) return undefined;
  return `The caller authenticated as ${quote(authenticated)}, which is not the framework's 'principal'`;
}

// biome-ignore lint/correctness/useYield: it is one step, which waits its turn
function* takeSubscription(state: State, from: Caller, request: Call_Subscribe): Steps<Outcome> {
  const mismatch = checkPrincipal(request.framework_info, from.principal);
  state.turn.effort += SUBSCRIPTION_EFFORT + rolesOf(request.framework_info).length;
  if (from.kind === "driver") {
    const link = { kind: "driver", pid: from.pid } as const;
    if (mismatch === undefined) subscribe(state, link, request, from.force ?? false);
    else dismiss(state, link, mismatch);
  } else if (from.streamId !== undefined) {
    const { streamId } = from;
    const hasClosed = state.waitingStreams.get(streamId) === "closed";
    state.waitingStreams.delete(streamId);
    if (mismatch === undefined) subscribe(state, { kind: "http", streamId }, request, true);
    if (hasClosed) streamClosed(state, streamId);
  }
  return mismatch === undefined ? ACCEPTED : refuse("invalid", mismatch);
}

function admitStream(framework: Framework, streamId: string | undefined): Refusal | undefined {
  const link = linkOf(framework);
  if (link?.kind !== "http") {
    return refuse("forbidden", `Framework ${framework.id} is not subscribed over HTTP. SUBSCRIBE again`);
  }
  if (streamId === undefined) {
    return refuse("invalid", "The 'Mesos-Stream-Id' header is missing. Send the one that SUBSCRIBE returned");
  }
  if (streamId !== link.streamId) {
    return refuse("invalid", "The 'Mesos-Stream-Id' header is not that of the framework's newest SUBSCRIBE");
  }
  return undefined;
}

function admitDriver(state: State, framework: Framework, { pid }: { pid: string }): Refusal | undefined {
  if (framework.pid !== pid)
    return refuse("forbidden", `It is not from framework ${framework.id}'s scheduler`);
  wakeDriver(state, framework, pid);
  if (linkOf(framework)) return undefined;
  dismiss(state, { kind: "driver", pid }, DISCONNECTED_ERROR);
  return refuse("forbidden", `Framework ${framework.id} is disconnected`);
}

/** Validation has made sure that each call has the body that its type needs. */
function* dispatch(state: State, framework: Framework, call: Call): Steps<Outcome> {
  switch (call.type) {
    case "TEARDOWN":
      beginRemoval(state, framework, "TEARDOWN", framework.info.principal);
      break;
    case "ACCEPT":
      if (call.accept) yield* accept(state, framework, call.accept);
      break;
    case "DECLINE":
      if (call.decline) yield* decline(state, framework, call.decline);
      break;
    case "REVIVE":
      if (ownsRoles(state, framework, call.revive?.roles)) {
        state.allocator.revive(framework.id, call.revive?.roles ?? []);
        liftInverseOfferFilters(state, framework);
      }
      break;
    case "SUPPRESS":
      if (ownsRoles(state, framework, call.suppress?.roles)) {
        state.allocator.suppress(framework.id, call.suppress?.roles ?? []);
      }
      break;
    case "KILL":
      if (call.kill) kill(state, framework, call.kill);
      break;
    case "ACKNOWLEDGE":
      if (call.acknowledge) acknowledge(state, framework, call.acknowledge);
      break;
    case "RECONCILE":
      return yield* reconcile(state, framework, call.reconcile?.tasks ?? []);
    case "SHUTDOWN":
      if (call.shutdown) shutdownExecutor(state, framework, call.shutdown);
      break;
    case "MESSAGE":
      if (call.message) messageExecutor(state, framework, call.message);
      break;
    case "ACKNOWLEDGE_OPERATION_STATUS":
      if (call.acknowledge_operation_status) {
        acknowledgeOperation(state, framework, call.acknowledge_operation_status);
      }
      break;
    case "RECONCILE_OPERATIONS":
      return yield* reconcileOperations(state, framework, call.reconcile_operations?.operations ?? []);
    case "UPDATE_FRAMEWORK":
      return call.update_framework ? updateFramework(state, framework, call.update_framework) : ACCEPTED;
    // Mesos's allocator does nothing with a request either.
    case "REQUEST":
      break;
    case "ACCEPT_INVERSE_OFFERS":
      answerInverseOffers(state, framework, "ACCEPT", call.accept_inverse_offers ?? {});
      break;
    case "DECLINE_INVERSE_OFFERS":
      answerInverseOffers(state, framework, "DECLINE", call.decline_inverse_offers ?? {});
      break;
    case "SUBSCRIBE":
    case "UNKNOWN":
    case undefined:
      return refuse("unsupported", "The call's 'type' is UNKNOWN. Name one of the scheduler API's calls");
  }
  return ACCEPTED;
}

function ownsRoles(state: State, framework: Framework, roles: readonly string[] = []): boolean {
  if (roles.length === 0) return true;
  const own = new Set(rolesOf(framework.info));
  const foreign = roles.find((role) => !own.has(role));
  if (foreign === undefined) return true;
  drop(state, "schedulerCall", `'${foreign}' is not one of its roles`, { framework: framework.id });
  return false;
}
