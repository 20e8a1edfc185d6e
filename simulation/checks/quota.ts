/** Quota, added up afresh from the agents, claims and offers. It shares no total with the allocator. */

import type { Agent, Offer } from "../../src/cluster/model/records.js";
import type { State } from "../../src/cluster/model/state.js";
import { claimsOn } from "../../src/cluster/testing/invariants.js";
import type { Resources } from "../../src/resources/resources.js";
import type { Reach } from "../reach.js";
import { Violation } from "../stage.js";

/** What the model operator sets quota on. */
const NAMES = ["cpus", "mem"] as const;

const COUNTED: ReadonlySet<Agent["state"]["name"]> = new Set(["CONNECTED", "DISCONNECTED", "RECOVERED"]);

const topOf = (role: string): string => role.split("/")[0] ?? role;

/** One resource across the cluster, in thousandths. Roles are top-level, and include those below them. */
class Tally {
  /** Unreserved, and neither claimed nor offered. */
  free = 0;
  private readonly consumedBy = new Map<string, number>();
  private readonly offeredTo = new Map<string, number>();

  constructor(
    private readonly state: State,
    readonly name: string,
  ) {
    for (const agent of state.agents.values()) {
      if (!COUNTED.has(agent.state.name)) continue;
      agent.total.forEachQuantity((kind, amount) => {
        if (kind.name !== name) return;
        if (kind.role === undefined) this.free += amount;
        else add(this.consumedBy, kind.role, amount);
      });
      for (const { role, resources } of claimsOn(agent).map(([, allocation]) => allocation))
        this.take(this.consumedBy, role, resources);
      for (const { allocation } of agent.offers)
        this.take(this.offeredTo, allocation.role, allocation.resources);
    }
  }

  unreserved(resources: Resources): number {
    let sum = 0;
    resources.forEachQuantity((kind, amount) => {
      if (kind.name === this.name && kind.role === undefined) sum += amount;
    });
    return sum;
  }

  consumed(role: string): number {
    return this.consumedBy.get(role) ?? 0;
  }

  atHand(role: string): number {
    return this.consumed(role) + (this.offeredTo.get(role) ?? 0);
  }

  guarantee(role: string): number {
    return this.state.quotas.get(role)?.guarantees.get(this.name) ?? 0;
  }

  /** What all guarantees still need. */
  get unmet(): number {
    return sum(this.state.quotas.keys(), (role) => Math.max(0, this.guarantee(role) - this.atHand(role)));
  }

  /** Whether every guarantee could be met if no offer were out. */
  get guaranteesFit(): boolean {
    const needed = sum(this.state.quotas.keys(), (id) => Math.max(0, this.guarantee(id) - this.consumed(id)));
    return needed <= this.free + sum(this.offeredTo.values(), (amount) => amount);
  }

  private take(holders: Map<string, number>, role: string, resources: Resources): void {
    const amount = this.unreserved(resources);
    add(holders, role, amount);
    this.free -= amount;
  }
}

function add(amounts: Map<string, number>, role: string, amount: number): void {
  amounts.set(topOf(role), (amounts.get(topOf(role)) ?? 0) + amount);
}

function sum<T>(items: Iterable<T>, amountOf: (item: T) => number): number {
  return [...items].reduce((total, item) => total + amountOf(item), 0);
}

/** At the end of a turn, which made these offers. */
export function checkQuota(state: State, made: readonly Offer[], reach: Reach): void {
  const quotas = [...state.quotas.values()];
  for (const name of NAMES) {
    if (!quotas.some(({ guarantees, limits }) => guarantees.has(name) || limits.has(name))) continue;
    const tally = new Tally(state, name);
    checkConsumption(state, tally, reach);
    for (const { allocation } of made) {
      if (tally.unreserved(allocation.resources) === 0) continue;
      checkLimit(state, tally, allocation.role, made, reach);
      checkHeadroom(tally, allocation.role, reach);
    }
  }
}

function checkConsumption(state: State, tally: Tally, reach: Reach): void {
  for (const role of state.quotas.keys()) {
    const charged = state.allocator.role(role).consumedQuota.get(tally.name);
    if (charged !== tally.consumed(role)) {
      const detail = `${role} is charged ${charged / 1000} ${tally.name}, not ${tally.consumed(role) / 1000}`;
      throw new Violation("quota miscounted", detail);
    }
  }
  for (const agent of state.agents.inState("UNREACHABLE")) {
    if (
      claimsOn(agent)
        .map(([, allocation]) => allocation)
        .some(({ role }) => state.quotas.has(topOf(role)))
    )
      reach.count("unreachable claim left out of quota");
  }
}

/** As in Mesos, the roles below use up a limit and are not held to it, so this turn's offers to them are left out. */
function checkLimit(state: State, tally: Tally, role: string, made: readonly Offer[], reach: Reach): void {
  const limits = state.quotas.get(role)?.limits;
  if (!limits?.has(tally.name)) return;
  const below = made.filter(({ allocation }) => allocation.role.startsWith(`${role}/`));
  const atHand = tally.atHand(role) - sum(below, ({ allocation }) => tally.unreserved(allocation.resources));
  const limit = limits.get(tally.name);
  if (atHand === limit) reach.count("offer cut to a limit");
  if (atHand > limit)
    throw new Violation(
      "offer past a limit",
      `${role} has ${atHand / 1000} ${tally.name} of ${limit / 1000}`,
    );
}

function checkHeadroom(tally: Tally, role: string, reach: Reach): void {
  const { free, unmet, name } = tally;
  if (unmet === 0 || tally.atHand(topOf(role)) <= tally.guarantee(topOf(role))) return;
  if (free === unmet) reach.count("offer cut for another's guarantee");
  if (free < unmet) {
    const detail = `after one to ${role}, ${free / 1000} ${name} is free and guarantees need ${unmet / 1000}`;
    throw new Violation("offer eats a guarantee", detail);
  }
}

export function hasGuarantee(state: State, role: string): boolean {
  return state.quotas.get(topOf(role))?.guarantees.isEmpty === false;
}

/** While every scheduler wants offers and keeps them: a role that is short of a guarantee that fits. */
export function starved(state: State, wantedRoles: readonly string[], reach: Reach): string | undefined {
  const wanting = new Set(wantedRoles.map(topOf));
  for (const name of NAMES) {
    const tally = new Tally(state, name);
    for (const role of tally.guaranteesFit ? wanting : []) {
      const guarantee = tally.guarantee(role);
      if (tally.atHand(role) < guarantee)
        return `${role} has ${tally.atHand(role) / 1000} of its ${guarantee / 1000} ${name}`;
      if (tally.consumed(role) < guarantee) reach.count("guarantee met by offers");
    }
  }
  return undefined;
}
