import type { FrameworkInfo } from "../../../wire/generated/mesos.js";
import type { Call_Subscribe } from "../../../wire/generated/scheduler.js";
import { type FrameworkId, frameworkIdOf } from "../../ids.js";
import type { SchedulerLink } from "../../inputs.js";
import {
  frameworkAdded,
  frameworkResubscribed,
  isRemovalHeld,
  isRemoving,
  linkOf,
} from "../../model/framework.js";
import type { Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { changedFixedFields, PRINCIPAL_CHANGED } from "../../validation/framework.js";
import type { Problem } from "../../validation/problem.js";
import { drop } from "../drop.js";
import { withdrawOffers } from "../offers/rescind.js";
import { deliverOperationEnds } from "../operations/feedback.js";
import { redeliverEnds } from "../tasks/acknowledgements.js";
import { activate } from "./connection.js";
import {
  announceSettings,
  applySettings,
  checkMayRegister,
  checkSettings,
  type Settings,
} from "./settings.js";
import { dismiss } from "./tell.js";

/** Mesos's interval. Schedulers size their watchdogs by the value in SUBSCRIBED. */
export const HEARTBEAT_INTERVAL_SECONDS = 15;

// Schedulers match on these two texts.
const REMOVED_ERROR = "Framework has been removed";

const FAILED_OVER_ERROR = "Framework failed over";

/** One that heard of a removal might give up its id, and with it tasks that an operator may yet keep. */
const HELD_ERROR =
  "A backup or an import says that this framework was torn down. An operator can let it back in, with holdfast held discard or holdfast tombstone drop";

const UNAPPLIED =
  "A framework's new 'user' or 'checkpoint' is not applied. They change only after a master restart, for a framework that has no tasks or executors";

/** @param force Whether this scheduler may take the framework from another. Over HTTP it always may. */
export function subscribe(state: State, link: SchedulerLink, request: Call_Subscribe, force: boolean): void {
  const problem = trySubscribe(state, link, request, force);
  if (problem === undefined) return;
  const { id, name } = request.framework_info;
  state.turn.log("info", "Subscription refused", { framework: id?.value, name, reason: problem });
  dismiss(state, link, problem);
}

function trySubscribe(
  state: State,
  link: SchedulerLink,
  request: Call_Subscribe,
  force: boolean,
): string | undefined {
  const settings = checkSettings(state, request);
  if (typeof settings === "string") return settings;
  const denied = checkMayRegister(state, settings.info);
  if (denied !== undefined) return denied;
  const id = settings.info.id?.value ? frameworkIdOf(settings.info.id) : undefined;
  const known = id && state.frameworks.get(id);
  const tombstone = id && state.tombstones.get(id);
  if (known ? isRemovalHeld(known) : tombstone?.cause.held && state.isNewlyStarted) return HELD_ERROR;
  if (tombstone || (known && isRemoving(known))) return REMOVED_ERROR;

  const atPid = link.kind === "driver" ? state.frameworks.withDriver(link.pid) : undefined;
  if (atPid && !id) {
    // A driver repeats its first subscription until it hears the answer.
    connect(state, atPid, link, false);
    return undefined;
  }
  if (atPid && atPid !== known) {
    drop(state, "schedulerCall", `its sender is subscribed as ${atPid.id}`, { framework: id });
    return undefined;
  }
  if (known) return resubscribe(state, known, link, settings, force);
  subscribeNew(state, id, link, settings);
  return undefined;
}

function subscribeNew(
  state: State,
  ownId: FrameworkId | undefined,
  link: SchedulerLink,
  settings: Settings,
): void {
  const id = ownId ?? state.ids.framework();
  const framework = frameworkAdded(state, id, settings.info, ownId !== undefined && state.isNewlyStarted);
  applySettings(state, framework, settings);
  connect(state, framework, link, false);
  state.audience?.frameworkChanged(framework, "added");
  state.turn.log("info", "Framework subscribed", { framework: id, name: framework.info.name });
}

function resubscribe(
  state: State,
  framework: Framework,
  link: SchedulerLink,
  settings: Settings,
  force: boolean,
): string | undefined {
  const problem = checkPrincipalChange(state, framework.info, settings.info);
  if (problem !== undefined) return problem;
  const recovered = framework.state.name === "RECOVERED";
  const sameDriver = link.kind === "driver" && link.pid === framework.pid;
  if (!force && !recovered && !sameDriver) return FAILED_OVER_ERROR;

  const previous = linkOf(framework);
  if (previous && !sameDriver) dismiss(state, previous, FAILED_OVER_ERROR);
  // A new scheduler never saw the offers. The same one may have answered them while it was cut off.
  withdrawOffers(state, framework.offers, force ? "discard" : "rescind");

  // Mesos forgets a framework without work when it restarts, so that one may come back as anything. Work that exists
  // was authorized for the old user, and its agent chose whether to checkpoint it by the old setting.
  const mayChange = recovered && framework.tenancies.size === 0;
  const unapplied = mayChange ? undefined : changedFixedFields(framework.info, settings.info);
  const { user, checkpoint } = framework.info;
  const info = unapplied ? { ...settings.info, user, checkpoint } : settings.info;
  if (unapplied)
    state.turn.log("warn", UNAPPLIED, { framework: framework.id, asked: JSON.stringify(unapplied) });
  frameworkResubscribed(state, framework, unapplied);
  applySettings(state, framework, { ...settings, info });
  connect(state, framework, link, !force && !recovered);
  announceSettings(state, framework);
  state.audience?.frameworkChanged(framework, "updated");
  state.turn.log("info", "Framework resubscribed", { framework: framework.id, name: info.name });
  return undefined;
}

/** One that has had no principal may take its first, so that turning authentication on does not strand it. */
function checkPrincipalChange(state: State, stored: FrameworkInfo, next: FrameworkInfo): Problem {
  if (next.principal === stored.principal) return undefined;
  if (stored.principal) return PRINCIPAL_CHANGED;
  // It takes over the work in the old roles too.
  return checkMayRegister(state, { ...stored, principal: next.principal });
}

function connect(state: State, framework: Framework, to: SchedulerLink, renewed: boolean): void {
  activate(state, framework, to);
  const subscribed = {
    framework_id: framework.wireId,
    heartbeat_interval_seconds: HEARTBEAT_INTERVAL_SECONDS,
    master_info: state.master,
  };
  const event = { type: "SUBSCRIBED", subscribed } as const;
  state.turn.emit({ type: "event", to, frameworkId: framework.id, event, renewed });
  redeliverEnds(state, framework);
  deliverOperationEnds(state, framework.id);
}
