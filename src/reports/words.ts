/** The reports in sentences, the same at a terminal and in the console. Names in them come from frameworks. */

import { formatDuration, formatList, plural } from "./format.js";
import type {
  AgentStanding,
  AwaitedRow,
  HeldRow,
  Holder,
  OfferCause,
  OfferReason,
  Overview,
  Removal,
} from "./shapes.js";

export interface Explanation {
  /** A few words, for a table. */
  readonly title: string;
  /** What is behind it, and what would change it. */
  readonly detail: string;
}

type Words = readonly [title: string, detail: string | ((cause: OfferCause, now: number) => string)];

const CAUSES: Readonly<Record<OfferReason, Words>> = {
  "not-connected": ["Not subscribed", "Its scheduler is away or inactive, and has to subscribe again."],
  suppressed: ["Suppressed", "It asked for no offers in this role. Its REVIVE call ends that."],
  "has-offer": [
    "Offered to it",
    ({ frameworks: [own] }, now) =>
      own ? `It has had the oldest of these offers for ${formatDuration(now - own.since)}.` : "",
  ],
  eligible: ["About to be offered", "Nothing is in the way but its turn."],
  filtered: [
    "Declined",
    ({ until }, now) => `It declined these resources. ${filterEnds(until, now)}, or with its REVIVE call.`,
  ],
  "agent-out-of-reach": ["Agent out of reach", "The agent is not connected to the master."],
  "agent-deactivated": ["Agent deactivated", "An operator deactivated or drained the agent."],
  "agent-held": [
    "Out of service in a backup",
    "A backup or an import says that the agent is drained, down or gone. holdfast held lists what waits for an operator, and holdfast agent reactivate offers an empty agent again.",
  ],
  "agent-not-whitelisted": ["Agent not whitelisted", "The master's --whitelist does not list its hostname."],
  "agent-executor-limit": [
    "Too many executors",
    "The agent has as many as the master's --max_executors_per_agent.",
  ],
  "agent-unsettled": ["Agent unsettled", "The master is waiting for the agent to report what it has."],
  "agent-overcommitted": ["Agent overcommitted", "The agent reports more work than it has room for."],
  "agent-lacks-capability": ["Agent too old", "The agent cannot serve this kind of role or framework."],
  "agent-too-small": ["Agent too small", "Even empty, it has less than the minimum for an offer."],
  "gpu-agent": ["Kept for GPU work", "Agents with GPUs go only to frameworks with GPU_RESOURCES."],
  "remote-region": ["In another region", "Such agents go only to frameworks with REGION_AWARE."],
  constraints: ["Excluded by its constraints", "The agent's attributes fail its own offer constraints."],
  full: ["Full", "Running work leaves less than the minimum for an offer."],
  "held-by-removal": [
    "Held by a removal",
    ({ frameworks }, now) => `The agent has yet to confirm the shutdown of ${holders(frameworks, now)}.`,
  ],
  "offered-elsewhere": [
    "Offered elsewhere",
    ({ frameworks }, now) =>
      `No answer yet from ${holders(frameworks, now)}. The master's --offer_timeout, if set, takes such offers back.`,
  ],
  reserved: ["Reserved for another role", ({ roles }) => `What is left is reserved for ${roleNames(roles)}.`],
  "framework-lacks-capability": [
    "Needs a capability",
    "What is free is revocable, shared or has a refined reservation, which it has not declared that it takes.",
  ],
  "quota-limit": [
    "Quota limit reached",
    ({ roles }) => `More would pass the limit of ${roleNames(roles, "its role")}.`,
  ],
  "quota-guarantee": [
    "Kept for another role's guarantee",
    ({ roles }) => `What is free is kept for the unmet quota of ${roleNames(roles)}.`,
  ],
  hidden: ["Hidden from you", "The master's --acls do not let you see the cause."],
};

export function explainCause(cause: OfferCause, now: number): Explanation {
  // A newer master may know a reason that this client does not.
  const [title, detail] = Object.hasOwn(CAUSES, cause.reason) ? CAUSES[cause.reason] : [cause.reason, ""];
  return { title, detail: typeof detail === "string" ? detail : detail(cause, now) };
}

function filterEnds(until: OfferCause["until"], now: number): string {
  const [first, last] = [until?.first ?? now, until?.last ?? now].map((end) => formatDuration(end - now));
  return first === last ? `The filter ends in ${first}` : `The filters end in ${first} to ${last}`;
}

/** ACLs may have left none to name. */
function holders(frameworks: readonly Holder[], now: number): string {
  const named = frameworks.map(
    ({ name, agent_count, since }) =>
      `${name} (${plural(agent_count, "agent")}, for ${formatDuration(now - since)})`,
  );
  return formatList(named) || "another framework";
}

function roleNames(roles: readonly string[], unseen = "another role"): string {
  return formatList(roles) || unseen;
}

/** Nothing if no removal is under way. */
export function summarizeRemovals({
  now,
  frameworks,
  oldest_removal_began_at,
}: Overview): string | undefined {
  if (oldest_removal_began_at === undefined) return undefined;
  const [count = 0, age] = [frameworks.REMOVING, formatDuration(now - oldest_removal_began_at)];
  return count === 1
    ? `1 removal has been waiting for ${age}.`
    : `${plural(count, "removal")} are waiting, the oldest for ${age}.`;
}

/** Nothing if no order is held. */
export function summarizeHeld({ held_orders: count }: Overview): string | undefined {
  if (!count) return undefined;
  return `${plural(count, "order")} from a backup or an import ${count === 1 ? "is" : "are"} held.`;
}

/** Nothing if no framework is awaited. */
export function summarizeAwaited({ awaited_frameworks: awaited }: Overview): string | undefined {
  if (!awaited?.total) return undefined;
  return `${plural(awaited.total, "framework")} ${awaited.total === 1 ? "is" : "are"} awaited.`;
}

export const AWAITED_DETAIL =
  "No scheduler has subscribed since the move, the restore or the empty start. Tasks run on. Start the scheduler, or tear its framework down.";

/** `Drain node-7` */
export function describeHeld({ kind, agent, framework, ids, tasks, executors }: HeldRow): string {
  const orders: Record<HeldRow["kind"], string> = {
    kill: `Kill ${formatList(ids ?? [], tasks + executors)} of ${framework?.name} on ${agent?.hostname}`,
    teardown: `Tear down ${framework?.name}`,
    drain: `Drain ${agent?.hostname}`,
    down: `Shut down ${agent?.hostname}, whose machine was down for maintenance`,
    gone: `Shut down ${agent?.hostname}, which was marked gone`,
  };
  return orders[kind];
}

/** Who or what began a removal: `Torn down by the operator ops`. */
export function explainRemoval({ reason, principal }: Removal): string {
  switch (reason) {
    case "TEARDOWN":
      return `Torn down by its own scheduler${principal ? `, as ${principal}` : ""}`;
    case "OPERATOR":
      return `Torn down by ${principal ? `the operator ${principal}` : "an operator"}`;
    case "FAILOVER_TIMEOUT":
      return "Its scheduler stayed away past its failover timeout";
  }
}

export interface Wait extends Explanation {
  /** Whether marking the agent gone is the way out, should its machine be dead. */
  readonly mayBeDead: boolean;
}

/** Why a removal still waits for this agent, and the way out. */
export function explainWait({ agent, held }: Pick<AwaitedRow, "agent" | "held">, now: number): Wait {
  const { state, since, orphaned_at } = agent;
  if (state === "CONNECTED" && held) {
    return {
      title: "Held",
      detail:
        "Only a backup or an import says that the framework was torn down, so the agent has not been told. See holdfast held.",
      mayBeDead: false,
    };
  }
  if (state === "CONNECTED") {
    return {
      title: "Still stopping",
      detail:
        "The agent has been told. A task gets its grace period, and is then killed. If this lasts, look at the processes on that machine.",
      mayBeDead: false,
    };
  }
  const cure = "Bring the agent back, or mark it gone if its machine is off for good.";
  const deadline =
    orphaned_at === undefined ? "" : ` The master stops waiting in ${formatDuration(orphaned_at - now)}.`;
  const titles: Partial<Record<typeof state, string>> = {
    UNREACHABLE: `Unreachable for ${formatDuration(now - (since ?? now))}`,
    RECOVERED: "Not heard from since the master started",
  };
  return { title: titles[state] ?? "Disconnected", detail: `${cure}${deadline}`, mayBeDead: true };
}

const MAX_NAMED_VOLUMES = 20;

/** A sentence to follow the question whether to mark an agent gone, or nothing. */
export function lostVolumes({ volumes }: AgentStanding): string {
  if (volumes.length === 0) return "";
  const names = formatList(volumes.slice(0, MAX_NAMED_VOLUMES), volumes.length);
  return ` Its ${volumes.length === 1 ? "volume" : "volumes"} ${names} will be lost.`;
}

/** What an operator agrees to. */
export const WARNINGS = {
  teardown: "Its tasks are stopped, and it can never subscribe with this id again.",
  kill: "Its framework is told, and may start another.",
  drain: "Its tasks are killed, and it gets no more until it is reactivated.",
  gone: "Its resources are released without proof that its tasks have stopped, and it is turned away if it returns. Do this only if the machine is off.",
  "carry-out": "What runs there now is stopped, even if it was started after the backup or the import.",
  discard: "Nothing is stopped. An agent is offered again, and a framework may subscribe again.",
  dropTombstone: "A scheduler could then subscribe with its id again, and its tasks be adopted.",
} as const;
