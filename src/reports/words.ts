/** The reports in sentences, the same at a terminal and in the console. Names in them come from frameworks. */

import {
  formatAmount,
  formatAmounts,
  formatCount,
  formatDuration,
  formatList,
  formatShare,
  formatState,
  inUsualOrder,
  plural,
  shortened,
} from "./format.js";
import type {
  AgentRow,
  AgentStanding,
  Amounts,
  AwaitedRow,
  FrameworkRow,
  HeldRow,
  HistoryRow,
  Holder,
  MachineRow,
  OfferCause,
  OfferReason,
  Overview,
  Removal,
  ReservationRow,
  RoleRow,
  TaskEvent,
  TaskRow,
  Viewer,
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
      own ? `It has had the oldest of these offers for ${formatDuration(now - (own.since ?? now))}.` : "",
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
  const usual = { title, detail: typeof detail === "string" ? detail : detail(cause, now) };
  return cause.resource === undefined ? usual : explainShortage(cause, cause.resource, usual);
}

function explainShortage(
  { reason, frameworks, roles }: OfferCause,
  resource: string,
  usual: Explanation,
): Explanation {
  const title = `Not enough ${resource}`;
  if (reason === "agent-too-small") return { title, detail: "Even empty, the agent has too little." };
  if (reason === "reserved") return { title, detail: `The rest is reserved for ${roleNames(roles)}.` };
  if (reason !== "full") return { title: `${title}: ${usual.title.toLowerCase()}`, detail: usual.detail };
  const named = frameworks.map(
    ({ name, amount = 0 }) => `${shortened(name)} (${formatAmounts({ [resource]: amount })})`,
  );
  return {
    title: `${title} free`,
    detail: `In use by ${formatList(named) || "frameworks that you may not see"}.`,
  };
}

/** With any of these, what was asked about fits on the agent. */
const FITTING: ReadonlySet<OfferReason> = new Set([
  "has-offer",
  "eligible",
  "filtered",
  "suppressed",
  "not-connected",
]);

export function fits({ reason }: OfferCause): boolean {
  return FITTING.has(reason);
}

/** For an explanation that was asked with needs. */
export function summarizeFit(needs: Amounts, causes: readonly OfferCause[]): string {
  const fitting = causes.filter(fits);
  const count = fitting.reduce((sum, { agent_count }) => sum + agent_count, 0);
  const names = fitting
    .flatMap(({ agents }) => agents.map(({ hostname }) => shortened(hostname)))
    .slice(0, 5);
  return `A task with ${formatAmounts(needs)} fits on ${count === 0 ? "no agent" : `${plural(count, "agent")}: ${formatList(names, count)}`}.`;
}

function filterEnds(until: OfferCause["until"], now: number): string {
  const [first, last] = [until?.first ?? now, until?.last ?? now].map((end) => formatDuration(end - now));
  return first === last ? `The filter ends in ${first}` : `The filters end in ${first} to ${last}`;
}

/** ACLs may have left none to name. */
function holders(frameworks: readonly Holder[], now: number): string {
  const named = frameworks.map(
    ({ name, agent_count, since = now }) =>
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

/** Nothing if all are well. */
export function summarizeHealth({ unhealthy_tasks: count }: Overview): string | undefined {
  return count ? `${plural(count, "task")} ${count === 1 ? "is" : "are"} unhealthy.` : undefined;
}

/** To follow the framework's name. */
export function describeOverdue({ count, since }: Overview["overdue_offers"][number], now: number): string {
  return `has left ${plural(count, "offer")} unanswered, for up to ${formatDuration(now - since)}.`;
}

export const OVERDUE_DETAIL =
  "Nobody else can have what is in an offer. Restart the scheduler, or set the master's --offer_timeout.";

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
export function explainRemoval({ reason, principal }: Pick<Removal, "reason" | "principal">): string {
  switch (reason) {
    case "TEARDOWN":
      return `Torn down by its own scheduler${principal ? `, as ${principal}` : ""}`;
    case "OPERATOR":
      return `Torn down by ${principal ? `the operator ${principal}` : "an operator"}`;
    case "FAILOVER_TIMEOUT":
      return "Its scheduler stayed away past its failover timeout";
  }
}

/** `Failed: Command exited with status 1` */
export function describeStatus({ state, message, reason, healthy }: Omit<TaskEvent, "at">): string {
  const name = formatState(state).replace(/^./, (first) => first.toUpperCase());
  const health = healthy === undefined ? "" : healthy ? ", healthy" : ", unhealthy";
  return `${name}${health}${message ? `: ${shortened(message, 1000)}` : ""}${reason ? ` (${formatState(reason)})` : ""}`;
}

/** Nothing if every agent confirmed. */
export function explainUnconfirmed({ unconfirmed_agents: count }: Removal): string | undefined {
  if (!count) return undefined;
  return `${plural(count, "agent")} ${count === 1 ? "was" : "were"} written off, and never confirmed that its tasks had stopped.`;
}

/** Nothing unless its scheduler is away and has a deadline. */
export function explainDeadline({ removal_due_at: due }: FrameworkRow, now: number): string | undefined {
  if (due === undefined) return undefined;
  return `Unless its scheduler returns, it will be removed in ${formatDuration(due - now)}, and its tasks killed.`;
}

/** Nothing for an agent that answers. */
export function explainSilence({ silence }: AgentStanding, now: number): Explanation | undefined {
  return (
    silence && {
      title: `Not answering for ${formatDuration(now - silence.since)}`,
      detail: `It will count as unreachable in ${formatDuration(silence.unreachable_at - now)}.`,
    }
  );
}

/** Nothing unless a drain waits for a scheduler that is away. */
export function explainDrainWait({ awaited_schedulers = [] }: AgentRow): string | undefined {
  const away = awaited_schedulers.filter(({ is_away }) => is_away);
  if (away.length === 0) return undefined;
  const names = away.map(({ framework }) => shortened(framework?.name ?? "a framework that you may not see"));
  return `The drain waits for ${formatList(names)} to acknowledge what has ended. Bring the scheduler back, or tear its framework down.`;
}

/** `5 tasks, 3 of them hidden from you` */
export function allTasks({
  live_tasks,
  hidden_tasks = 0,
}: Pick<AgentStanding, "live_tasks" | "hidden_tasks">): string {
  return `${plural(live_tasks + hidden_tasks, "task")}${hidden_tasks > 0 ? `, ${formatCount(hidden_tasks)} of them hidden from you` : ""}`;
}

/** What to say in place of "there are none", if that may not be so. */
export function explainHidden(viewer: Viewer, list: Viewer["hidden"][number]): string | undefined {
  if (!viewer.hidden.includes(list)) return undefined;
  const why = viewer.reads_as_principal
    ? `from ${viewer.principal}`
    : "from callers who have no principal, and without --authenticate_http_readonly no reader has one";
  return `Nothing that you may see. The master's --acls hide ${list === "maintenance" ? list : `some ${list}`} ${why}.`;
}

export interface Wait extends Explanation {
  /** Whether marking the agent gone is the way out, should its machine be dead. */
  readonly mayBeDead: boolean;
}

/** Why a removal still waits for this agent, and the way out. */
export function explainWait({ agent, held }: Pick<AwaitedRow, "agent" | "held">, now: number): Wait {
  const { state, since, orphaned_at } = agent;
  const cure = "Bring the agent back, or mark it gone if its machine is off for good.";
  const silence = explainSilence(agent, now);
  if (silence) return { title: silence.title, detail: `${silence.detail} ${cure}`, mayBeDead: true };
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

export function killWarning({ executor_id }: TaskRow): string {
  const group = executor_id === undefined ? "" : " If it is one of a task group, the others are killed too.";
  return `Its framework is told, and may start another.${group}`;
}

/** What an operator agrees to. */
export const WARNINGS = {
  teardown: "Its tasks are stopped, and it can never subscribe with this id again.",
  drain: "Its tasks are killed, and it gets no more until it is reactivated.",
  gone: "Its resources are released without proof that its tasks have stopped, and it is turned away if it returns. Do this only if the machine is off.",
  "carry-out": "What runs there now is stopped, even if it was started after the backup or the import.",
  discard: "Nothing is stopped. An agent is offered again, and a framework may subscribe again.",
  down: "A machine's agents are shut down with their tasks, and turned away until it is up again.",
  destroy: "What is stored in a volume is deleted for good.",
  unreserve: "Any role can then be offered it, and a framework that counts on it may not get it back.",
  dropTombstone: "A scheduler could then subscribe with its id again, and its tasks be adopted.",
} as const;

/** `node-7 (10.0.0.7)` */
export function nameOfMachine({ hostname, ip }: Pick<MachineRow, "hostname" | "ip">): string {
  return hostname && ip ? `${shortened(hostname)} (${ip})` : shortened(hostname || ip || "");
}

/** Its use of each resource that it has a quota of, and the bounds. */
export function describeQuota({ guarantee, limit, consumed }: RoleRow["quota"]) {
  return inUsualOrder({ ...guarantee, ...limit }).map(([name]) => {
    const [least, most, used = 0] = [guarantee, limit, consumed].map((amounts) =>
      Object.hasOwn(amounts, name) ? amounts[name] : undefined,
    );
    const bounds = [
      least !== undefined && `guarantee ${formatAmount(name, least)}`,
      most !== undefined && `limit ${formatAmount(name, most)}`,
    ];
    return {
      use: `${name} ${formatShare(name, used, most ?? used)[0]}`,
      bounds: `(${bounds.filter(Boolean).join(", ")})`,
      isAtLimit: most !== undefined && used >= most,
    };
  });
}

export function usersOf({ in_use, used_by }: ReservationRow): string {
  return in_use
    ? formatList(used_by.map(({ name }) => shortened(name))) || "a framework that you may not see"
    : "nothing";
}

/** What is worth knowing of a task besides its state. */
export function marksOf({ state, live, healthy, stopping, refused }: TaskRow): string[] {
  const marks = {
    HEALTHY: live && healthy === true,
    UNHEALTHY: healthy === false,
    STOPPING: stopping && state !== "TASK_KILLING",
    REFUSED: refused,
  };
  return Object.entries(marks).flatMap(([mark, applies]) => (applies ? mark : []));
}

/** Why it ended or is unhealthy. Nothing if all is well. */
export function causeOf({ live, state, healthy, history }: TaskRow): string | undefined {
  const isWell = live ? healthy !== false : state === "TASK_FINISHED";
  const last = isWell ? undefined : history.findLast((event) => event.state === state);
  const reason = last?.reason && formatState(last.reason);
  // The message of a kill tells only how the process ended.
  return last?.message && reason && state === "TASK_KILLED"
    ? `${last.message} (${reason})`
    : last?.message || reason;
}

/** To follow the text of an operator's change. */
export function byWhom({ principal, address }: HistoryRow): string {
  return `${principal === undefined ? "" : `, by ${principal}`}${address === undefined ? "" : `, from ${address}`}`;
}
