/**
 * The life of a framework.
 *
 *   RECOVERED → ACTIVE ⇄ INACTIVE, DISCONNECTED    it may subscribe
 *   REMOVING                                       torn down. Its claims stay until its agents confirm the shutdown
 *   REMOVED                                        a tombstone is left. If its work turns up, it is REMOVING again
 */

import { addTo, deleteFrom } from "../../collections/sets.js";
import type { FrameworkInfo } from "../../wire/generated/mesos.js";
import type { RemovalCause, StoredFramework, StoredTombstone } from "../../wire/generated/registry.js";
import type { OfferConstraints } from "../../wire/generated/scheduler.js";
import { addressOf } from "../../wire/libprocess/pid.js";
import { type FrameworkId, frameworkIdOf } from "../ids.js";
import type { Caller, SchedulerLink } from "../inputs.js";
import { isWriteOff } from "./evidence.js";
import { completedTaken, newPast, removalRecorded } from "./history.js";
import { required } from "./inconsistency.js";
import { SchedulerContact } from "./lane.js";
import type { Agent, Framework, FrameworkState, HistoryEntry, Tombstone } from "./records.js";
import type { State } from "./state.js";
import { erase, store, writable } from "./writable.js";

/** It is RECOVERED until a scheduler subscribes. */
export function frameworkAdded(
  state: State,
  id: FrameworkId,
  info: FrameworkInfo,
  predatesRegistry = false,
): Framework {
  const framework = newFramework(state, id, info, predatesRegistry);
  writable(state.frameworks).byId.set(id, framework);
  return store(state, framework);
}

function newFramework(
  state: State,
  id: FrameworkId,
  info: FrameworkInfo,
  predatesRegistry: boolean,
): Framework {
  return {
    kind: "framework",
    id,
    wireId: { value: id },
    info: { ...info, id: { value: id } },
    constraints: undefined,
    state: { name: "RECOVERED" },
    pid: undefined,
    registeredMs: state.nowMs,
    reregisteredMs: undefined,
    unapplied: undefined,
    hasSubscribed: false,
    predatesRegistry,
    offers: new Set(),
    tenancies: new Map(),
    tasks: new Map(),
    undelivered: new Set(),
    past: newPast(state),
    contact: new SchedulerContact(),
  };
}

/** From the history. */
export function completedFramework(state: State, stored: StoredFramework, removedMs: number): Framework {
  const id = frameworkIdOf(required(stored.info.id, "a removed framework has no id"));
  const cause = required(stored.removal, "a removed framework has no cause");
  return {
    ...newFramework(state, id, stored.info, false),
    state: { name: "REMOVED", cause, removedMs },
    registeredMs: stored.registered_ms,
    constraints: stored.constraints,
  };
}

/** Work in the registry names it. It only holds that work until `frameworkRecovered`. */
export function frameworkNamed(state: State, id: FrameworkId): Framework {
  return frameworkAdded(state, id, { user: "", name: "" });
}

export function frameworkUnloaded(state: State, { id }: Framework): void {
  writable(state.frameworks).byId.delete(id);
}

export function frameworkRecovered(state: State, stored: StoredFramework): Framework {
  const id = frameworkIdOf(required(stored.info.id, "a framework has no id"));
  const framework = writable(state.frameworks.get(id) ?? frameworkNamed(state, id));
  // They are listed in the order in which they are recovered.
  frameworkUnloaded(state, framework);
  writable(state.frameworks).byId.set(id, framework);
  framework.info = { ...stored.info, id: framework.wireId };
  framework.predatesRegistry = stored.predates_registry ?? false;
  framework.registeredMs = stored.registered_ms;
  framework.constraints = stored.constraints;
  framework.hasSubscribed = stored.has_subscribed ?? false;
  if (stored.removal) removalBegan(state, framework, stored.removal);
  else setDriver(state, framework, stored.pid);
  return framework;
}

/** The registry is from a backup, so a removal is held, and a scheduler may be running against another master. */
export function frameworkRestored(state: State, framework: Framework): void {
  const record = store(state, framework);
  record.hasSubscribed = false;
  record.predatesRegistry = true;
  if (framework.state.name === "REMOVING")
    setState(state, framework, { name: "REMOVING", cause: { ...framework.state.cause, held: true } });
}

/** Any agent that the registry does not know has had its time to return. */
export function unknownAgentsRuledOut(state: State, framework: Framework): void {
  if (framework.predatesRegistry) store(state, framework).predatesRegistry = false;
}

export function settingsChanged(
  state: State,
  framework: Framework,
  info: FrameworkInfo,
  constraints: OfferConstraints | undefined,
): void {
  store(state, framework).info = { ...info, id: framework.wireId };
  writable(framework).constraints = constraints;
}

export function frameworkResubscribed(
  state: State,
  framework: Framework,
  unapplied: Framework["unapplied"],
): void {
  writable(framework).reregisteredMs = state.nowMs;
  writable(framework).unapplied = unapplied;
}

export function frameworkActivated(state: State, framework: Framework, link: SchedulerLink): void {
  cancelAbsenceTimer(framework);
  if (!framework.hasSubscribed) store(state, framework).hasSubscribed = true;
  setState(state, framework, { name: "ACTIVE", link });
  setDriver(state, framework, link.kind === "driver" ? link.pid : undefined);
  state.allocator.setFrameworkActive(framework.id, true);
}

/** Its driver has asked for no more offers, or without a link, its scheduler has gone away. */
export function frameworkDeactivated(
  state: State,
  framework: Framework,
  link: SchedulerLink | undefined,
): void {
  setState(state, framework, link ? { name: "INACTIVE", link } : { name: "DISCONNECTED" });
  state.allocator.setFrameworkActive(framework.id, false);
}

export function removalBegan(state: State, framework: Framework, cause: RemovalCause): void {
  cancelAbsenceTimer(framework);
  setState(state, store(state, framework), { name: "REMOVING", cause });
  setDriver(state, framework, undefined);
  state.turn.removalsToCheck.add(framework);
}

/** Only for a removal that is held, of which no agent has heard from this master. */
export function removalCalledOff(state: State, framework: Framework): void {
  setState(state, store(state, framework), { name: "RECOVERED" });
  state.audience?.frameworkChanged(framework, "updated");
}

export function removalFinished(state: State, framework: Framework, cause: RemovalCause): void {
  setState(state, framework, { name: "REMOVED", cause, removedMs: state.nowMs });
  writable(state.frameworks).byId.delete(framework.id);
  erase(state, framework);
  const { constraints, registeredMs: registered_ms } = framework;
  const unconfirmed = unconfirmedCount(framework.past.releases.inOrder().map(({ record }) => record));
  removalRecorded(state, framework, { info: framework.info, registered_ms, constraints, removal: cause });
  // A cluster can see very many short frameworks, so their labels and the like are let go.
  const {
    id,
    name,
    user,
    principal,
    role,
    roles,
    capabilities,
    checkpoint,
    failover_timeout = 0,
  } = framework.info;
  const info = { id, name, user, principal, role, roles, capabilities, checkpoint, failover_timeout };
  setTombstone(state, {
    kind: "tombstone",
    id: framework.id,
    info,
    cause,
    removedMs: state.nowMs,
    unconfirmed,
  });
  state.audience?.frameworkChanged(framework, "removed");
}

/** How many agents a removal has written off. */
export function unconfirmedCount(releases: Iterable<HistoryEntry<"release">["record"]>): number {
  return [...releases].filter(({ release }) => isWriteOff(release.confirmation)).length;
}

export function removalReopened(state: State, tombstone: Tombstone): Framework {
  tombstoneExpired(state, tombstone);
  const earlier = completedTaken(state, tombstone.id);
  const framework = writable(frameworkAdded(state, tombstone.id, earlier?.info ?? tombstone.info));
  if (earlier) {
    framework.registeredMs = earlier.registeredMs;
    framework.past = earlier.past;
  }
  removalBegan(state, framework, tombstone.cause);
  state.audience?.frameworkChanged(framework, "added");
  return framework;
}

export function tombstoneRecovered(
  state: State,
  { info, removal, removed_ms, unconfirmed }: StoredTombstone,
): void {
  const id = frameworkIdOf(required(info.id, "a tombstone has no id"));
  setTombstone(state, { kind: "tombstone", id, info, cause: removal, removedMs: removed_ms, unconfirmed });
}

export function tombstoneRestored(state: State, tombstone: Tombstone): void {
  setTombstone(state, { ...tombstone, cause: { ...tombstone.cause, held: true } });
}

export function tombstoneExpired(state: State, tombstone: Tombstone): void {
  writable(state).tombstones.delete(tombstone.id);
  erase(state, tombstone);
}

function setTombstone(state: State, tombstone: Tombstone): void {
  writable(state).tombstones.set(tombstone.id, store(state, tombstone));
}

function setState(state: State, framework: Framework, next: FrameworkState): void {
  const { byStream } = writable(state.frameworks);
  const before = linkOf(framework);
  if (before?.kind === "http") byStream.delete(before.streamId);
  writable(framework).state = next;
  const after = linkOf(framework);
  if (!isSameLink(before, after)) {
    framework.contact.answers.clear();
    framework.contact.answers.isPaused = false;
  }
  if (after?.kind === "http") byStream.set(after.streamId, framework);
}

function setDriver(state: State, framework: Framework, pid: string | undefined): void {
  const { byDriverAddress } = writable(state.frameworks);
  if (framework.pid !== undefined) deleteFrom(byDriverAddress, addressOf(framework.pid), framework);
  writable(framework).pid = pid;
  if (pid !== undefined) addTo(byDriverAddress, addressOf(pid), framework);
}

export function cancelAbsenceTimer({ contact }: Framework): void {
  contact.absenceTimer?.cancel();
  contact.absenceTimer = undefined;
}

export function linkOf({ state }: Framework): SchedulerLink | undefined {
  return state.name === "ACTIVE" || state.name === "INACTIVE" ? state.link : undefined;
}

export function isSameLink(
  a: SchedulerLink | Caller | undefined,
  b: SchedulerLink | Caller | undefined,
): boolean {
  const nameOf = (link: typeof a) => (link?.kind === "http" ? link.streamId : link?.pid);
  return nameOf(a) === nameOf(b);
}

export function isRemoving(framework: Framework): boolean {
  return framework.state.name === "REMOVING";
}

export function isTornDown(framework: Framework): boolean {
  return isRemoving(framework) || framework.state.name === "REMOVED";
}

export function isRemovalHeld({ state }: Framework): boolean {
  return state.name === "REMOVING" && !!state.cause.held;
}

/** A v0 driver that does not know that the master restarted, and can still be reached. */
export function isDormantDriver(framework: Framework): framework is Framework & { pid: string } {
  return (
    framework.state.name === "RECOVERED" && framework.pid !== undefined && !framework.contact.absenceTimer
  );
}

/** Whether it is too soon to tell the framework anything about its work on this agent, which may yet return. */
export function mayYetBeSeen({ startedMs }: State, framework: Framework, agent: Agent | undefined): boolean {
  if (!framework.predatesRegistry) return false;
  return !agent || ("sinceMs" in agent.state && agent.state.sinceMs <= startedMs);
}
