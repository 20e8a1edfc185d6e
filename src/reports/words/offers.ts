/** Why a framework is or is not offered an agent. */

import { type Explanation, formatAmounts, formatDuration, formatList, plural, shortened } from "../format.js";
import type { Amounts, Holder, OfferCause, OfferReason } from "../shapes.js";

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
