/** A scheduler's coming and going, and how long it is waited for. */

import type { FrameworkInfo } from "../../../wire/generated/mesos.js";
import { USUAL_REREGISTER_TIMEOUT_MS } from "../../config.js";
import type { FrameworkId } from "../../ids.js";
import type { SchedulerLink } from "../../inputs.js";
import {
  frameworkActivated,
  frameworkAdded,
  frameworkDeactivated,
  isDormantDriver,
  linkOf,
} from "../../model/framework.js";
import type { Framework } from "../../model/records.js";
import type { State } from "../../model/state.js";
import { askAgain } from "../maintenance/inverse-offers.js";
import { withdrawOffers } from "../offers/rescind.js";
import { beginRemoval } from "../removal/removal.js";
import { redeliverEnds } from "../tasks/acknowledgements.js";
import { restoreSettings } from "./settings.js";
import { dismiss } from "./tell.js";

export const DISCONNECTED_ERROR = "Framework disconnected";

export function activate(state: State, framework: Framework, link: SchedulerLink): void {
  frameworkActivated(state, framework, link);
  askAgain(state, framework);
  if (link.kind === "driver") state.turn.emit({ type: "link", pid: link.pid });
}

/** One that watches an election subscribes sooner than this. */
const DORMANT_PATIENCE_MS = 5000;
/** A driver that has stopped reads no offers, and must not keep them from others for longer than this. */
const DORMANT_OFFERS_MS = 60_000;

/**
 * A driver with a fixed master address never subscribes again, so only a failed link shows that it is away. It takes
 * offers from whoever has that address, and its answer wakes it.
 */
export function reachDormantDriver(state: State, framework: Framework, pid: string): void {
  state.turn.emit({ type: "link", pid });
  // The answer of one that has to authenticate would be refused, which aborts it.
  if (!state.config.servesUnauthenticatedDriver?.(pid)) return;
  state.timers.at(state.nowMs + DORMANT_PATIENCE_MS, () => {
    if (isDormantDriver(framework)) state.allocator.setFrameworkActive(framework.id, true);
  });
  state.timers.at(state.nowMs + DORMANT_PATIENCE_MS + DORMANT_OFFERS_MS, () => {
    if (isDormantDriver(framework)) stopOffering(state, framework);
  });
}

function stopOffering(state: State, framework: Framework): void {
  state.allocator.setFrameworkActive(framework.id, false);
  withdrawOffers(state, framework.offers, "rescind");
}

/** A driver that never noticed the master's restart has spoken, so it carries on as it was. */
export function wakeDriver(state: State, framework: Framework, pid: string): void {
  if (framework.state.name !== "RECOVERED" || framework.pid !== pid) return;
  activate(state, framework, { kind: "driver", pid });
  redeliverEnds(state, framework);
  state.audience?.frameworkChanged(framework, "updated");
  state.turn.log("info", "Framework resumed", { framework: framework.id, pid });
}

export function deactivateDriver(state: State, pid: string, frameworkId: FrameworkId): void {
  const framework = state.frameworks.get(frameworkId);
  if (framework?.pid !== pid) return;
  wakeDriver(state, framework, pid);
  if (framework.state.name === "ACTIVE") deactivate(state, framework, framework.state.link);
}

export function streamClosed(state: State, streamId: string): void {
  const framework = state.frameworks.byStream.get(streamId);
  if (framework) disconnect(state, framework);
  else if (state.waitingStreams.has(streamId)) state.waitingStreams.set(streamId, "closed");
}

export function driverLinkBroken(state: State, address: string): void {
  for (const framework of state.frameworks.driversAt(address)) {
    const link = linkOf(framework);
    if (link) {
      disconnect(state, framework);
      // The driver cannot see this link break, and would wait for offers forever.
      dismiss(state, link, DISCONNECTED_ERROR);
    } else if (isDormantDriver(framework)) {
      stopOffering(state, framework);
      awaitRecovered(state, framework);
    }
  }
}

/** Takes on a framework that an agent knows and the master does not. */
export function adoptFramework(state: State, id: FrameworkId, info: FrameworkInfo): Framework {
  const framework = frameworkAdded(state, id, info, state.isNewlyStarted);
  restoreSettings(state, framework);
  awaitRecovered(state, framework);
  state.audience?.frameworkChanged(framework, "added");
  state.turn.log("info", "Framework adopted from an agent", { framework: id, name: info.name });
  return framework;
}

/**
 * A short failover timeout says how soon a scheduler restarts, not how soon it finds a new master. One that has never
 * found this one may be running against another, or be waiting to be moved, so only an operator can set it a deadline.
 */
export function awaitRecovered(state: State, framework: Framework): void {
  const usualMs = framework.hasSubscribed ? USUAL_REREGISTER_TIMEOUT_MS : undefined;
  const timeoutMs = state.config.frameworkReregisterTimeoutMs ?? usualMs;
  if (timeoutMs !== undefined)
    startAbsenceTimer(state, framework, Math.max(failoverTimeoutMs(framework), timeoutMs));
}

function disconnect(state: State, framework: Framework): void {
  deactivate(state, framework, undefined);
  const timeoutMs = failoverTimeoutMs(framework);
  startAbsenceTimer(state, framework, timeoutMs);
  state.turn.log("info", "Framework disconnected", { framework: framework.id, failoverTimeoutMs: timeoutMs });
}

function deactivate(state: State, framework: Framework, link: SchedulerLink | undefined): void {
  frameworkDeactivated(state, framework, link);
  withdrawOffers(state, framework.offers, "rescind");
  askAgain(state, framework);
}

function startAbsenceTimer(state: State, framework: Framework, timeoutMs: number): void {
  framework.contact.absenceTimer = state.timers.at(state.nowMs + timeoutMs, () =>
    beginRemoval(state, framework, "FAILOVER_TIMEOUT"),
  );
}

function failoverTimeoutMs({ info }: Framework): number {
  const seconds = info.failover_timeout ?? 0;
  // Written this way round so that NaN, which an adopted framework was never checked for, gives 0.
  return seconds > 0 ? seconds * 1000 : 0;
}
