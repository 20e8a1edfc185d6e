/** `/holdfast/why`: what keeps each agent from a framework, counted by cause. */

import {
  type AgentBooks,
  type Finding,
  type FrameworkId,
  type FrameworkView,
  rolesOf,
} from "../../../cluster/index.js";
import { batches } from "../../../collections/iterables.js";
import { getOrAdd, some } from "../../../collections/sets.js";
import type { AgentRef, Holder, OfferCause, OfferExplanation } from "../../../reports/shapes.js";
import { Quantities } from "../../../resources/quantities.js";
import { fromThousandths } from "../../../resources/scalars.js";
import { nowMs } from "../../../system/clock.js";
import { describeError } from "../../../system/errors.js";
import { HttpError } from "../../http/exchange.js";
import { requiredValue } from "../endpoints/forms.js";
import type { Pacer } from "../output/pacer.js";
import type { Read, Visit } from "../visit.js";
import { frameworkRow, requireFramework } from "./frameworks.js";
import { splitOf } from "./split.js";
import { amountsOf, frameworkRef, secondsOf } from "./values.js";

/** The allocator's checks need the live cluster, so they are made for this many agents at a time. */
const AGENTS_PER_STEP = 1000;
const MAX_ROLES = 20;
const MAX_EXAMPLES = 5;
const MAX_NAMED = 10;

export function whyReport(
  parameters: URLSearchParams,
  visit: Visit,
): Read<{ framework: FrameworkView; agents: AgentBooks[] }, OfferExplanation> {
  const [frameworkId, onlyRole] = [requiredValue(parameters, "framework_id"), parameters.get("role")];
  const needs = needsIn(parameters.get("needs"));
  return {
    take: (snapshot) => ({
      framework: requireFramework(snapshot, frameworkId),
      agents: snapshot.agentBooks(),
    }),
    show: async ({ framework, agents }, pacer) => {
      const names = chosenRoles(framework, onlyRole);
      const roles = [];
      for (const role of names.slice(0, MAX_ROLES))
        roles.push({ role, causes: await causesIn(visit, pacer, framework.id, role, agents, needs) });
      const splits = Object.entries(await splitOf(pacer, agents));
      return {
        now: secondsOf(nowMs()),
        needs: needs && amountsOf(needs.entries()),
        framework: await frameworkRow(framework, pacer),
        roles,
        omitted_roles: names.slice(MAX_ROLES),
        held_by_removals: Object.fromEntries(
          splits.flatMap(([name, { held }]) => (held > 0 ? [[name, held]] : [])),
        ),
      };
    },
  };
}

function needsIn(text: string | null): Quantities | undefined {
  try {
    const needs = text === null ? undefined : Quantities.parse(text);
    if (needs && !some(needs.entries(), ([, amount]) => amount > 0)) throw new Error("it asks for nothing");
    return needs;
  } catch (error) {
    throw new HttpError(400, `'needs' must be amounts such as cpus:4;mem:8192, but ${describeError(error)}.`);
  }
}

function chosenRoles({ id, info, cause }: FrameworkView, onlyRole: string | null): string[] {
  const roles = rolesOf(info);
  if (onlyRole !== null && !roles.includes(onlyRole))
    throw new HttpError(
      400,
      `Framework ${id} does not have the role '${onlyRole}'. Leave out 'role' to see its own.`,
    );
  if (cause) return [];
  return onlyRole === null ? roles : [onlyRole];
}

async function causesIn(
  visit: Visit,
  pacer: Pacer,
  frameworkId: FrameworkId,
  role: string,
  agents: readonly AgentBooks[],
  needs: Quantities | undefined,
): Promise<OfferCause[]> {
  const counts = new Map<string, CauseCount>();
  for (const batch of batches(agents, AGENTS_PER_STEP)) {
    pacer.signal?.throwIfAborted();
    const ids = batch.map(({ agent }) => agent.id);
    await visit.take((snapshot) => {
      for (const [agent, finding] of snapshot.findings(frameworkId, role, ids, needs)) {
        const { reason, resource } = finding;
        getOrAdd(counts, `${reason} ${resource}`, () => new CauseCount(reason, resource)).add(agent, finding);
      }
    });
  }
  return Array.from(counts.values(), (count) => count.result()).sort((a, b) => b.agent_count - a.agent_count);
}

class CauseCount {
  private agentCount = 0;
  private readonly examples: AgentRef[] = [];
  private readonly holders = new Map<FrameworkId, Holder>();
  private readonly roles = new Set<string>();
  private until: OfferCause["until"];

  constructor(
    private readonly reason: Finding["reason"],
    private readonly resource: string | undefined,
  ) {}

  add(agent: AgentRef, { untilMs, holders = [], roles = [] }: Finding): void {
    if (this.agentCount++ < MAX_EXAMPLES) this.examples.push(agent);
    for (const role of roles.slice(0, MAX_NAMED)) this.roles.add(role);
    if (untilMs !== undefined) {
      const end = secondsOf(untilMs);
      const { first = end, last = end } = this.until ?? {};
      this.until = { first: Math.min(first, end), last: Math.max(last, end) };
    }
    // A framework can have several offers of one agent.
    const counted = new Set<FrameworkId>();
    for (const { framework, sinceMs, amount } of holders) {
      const before = this.holders.get(framework.id);
      const since = secondsOf(sinceMs);
      this.holders.set(framework.id, {
        ...frameworkRef(framework),
        agent_count: (before?.agent_count ?? 0) + (counted.has(framework.id) ? 0 : 1),
        since: since && Math.min(before?.since ?? since, since),
        amount: amount && fromThousandths(Math.round(1000 * (before?.amount ?? 0)) + amount),
      });
      counted.add(framework.id);
    }
  }

  result(): OfferCause {
    return {
      reason: this.reason,
      resource: this.resource,
      agent_count: this.agentCount,
      agents: this.examples,
      until: this.until,
      frameworks: [...this.holders.values()]
        .sort((a, b) => (b.amount ?? 0) - (a.amount ?? 0) || b.agent_count - a.agent_count)
        .slice(0, MAX_NAMED),
      roles: [...this.roles].sort().slice(0, MAX_NAMED),
    };
  }
}
