import { Quantities } from "../../../resources/quantities.js";
import type { Resources } from "../../../resources/resources.js";
import { resourcesOf } from "../../../resources/testing/builders.js";
import type {
  AgentInfo,
  FrameworkInfo,
  FrameworkInfo_Capability_Type,
} from "../../../wire/generated/mesos.js";
import type { AgentId, FrameworkId } from "../../ids.js";
import { Allocator } from "../allocator.js";
import type { AgentSettings, Allocation, AllocatorOptions, FrameworkSettings } from "../types.js";

export const INTERVAL_MS = 1000;

export const agentId = (name: string) => name as AgentId;
export const frameworkId = (name: string) => name as FrameworkId;

const asResources = (resources: Resources | string) =>
  typeof resources === "string" ? resourcesOf(resources) : resources;

export function allocation(
  agent: string,
  framework: string,
  role: string,
  resources: Resources | string,
): Allocation {
  return {
    agentId: agentId(agent),
    frameworkId: frameworkId(framework),
    role,
    resources: asResources(resources),
  };
}

export function frameworkInfo(...capabilities: FrameworkInfo_Capability_Type[]): FrameworkInfo {
  return { user: "test", name: "test", capabilities: capabilities.map((type) => ({ type })) };
}

export function agentSettings(total: Resources | string, info: Partial<AgentInfo> = {}): AgentSettings {
  return {
    info: { hostname: "host", ...info },
    capabilities: new Set(["MULTI_ROLE", "HIERARCHICAL_ROLE"] as const),
    total: asResources(total),
  };
}

/** An allocator with a clock, and short ways to act on it. */
export class Scene {
  readonly allocator: Allocator;
  nowMs = 1;

  constructor(options: Partial<AllocatorOptions> = {}) {
    this.allocator = new Allocator({
      allocationIntervalMs: INTERVAL_MS,
      minAllocatable: [Quantities.parse("cpus:0.01"), Quantities.parse("mem:32")],
      fairSharingExcluded: new Set(),
      filterGpuResources: true,
      onUnaccounted: ({ resources }) => {
        throw new Error(`Unaccounted release of ${resources}`);
      },
      ...options,
    });
  }

  addAgent(name: string, total: Resources | string, info: Partial<AgentInfo> = {}): void {
    this.allocator.setAgent(agentId(name), agentSettings(total, info));
    this.allocator.setAgentOfferable(agentId(name), true);
  }

  addFramework(name: string, role = "*", settings: Partial<FrameworkSettings> = {}): void {
    const defaults = { info: frameworkInfo(), roles: [role], suppressedRoles: new Set<string>() };
    this.allocator.setFramework(frameworkId(name), { ...defaults, ...settings });
    this.allocator.setFrameworkActive(frameworkId(name), true);
  }

  setQuota(role: string, guarantees: string, limits = ""): string | undefined {
    return this.allocator.setQuota(role, {
      guarantees: Quantities.parse(guarantees),
      limits: Quantities.parse(limits),
    });
  }

  /** Allocates until no work is due. */
  offers(maxAgents?: number): Allocation[] {
    const offers: Allocation[] = [];
    while ((this.allocator.nextWakeMs() ?? Number.POSITIVE_INFINITY) <= this.nowMs) {
      offers.push(...this.allocator.allocate(this.nowMs, maxAgents));
    }
    return offers;
  }

  /** New offers, as "framework@agent resources". */
  offerLines(): string[] {
    return this.offers().map((offer) => `${offer.frameworkId}@${offer.agentId} ${offer.resources}`);
  }

  onlyOffer(): Allocation {
    const [offer, ...others] = this.offers();
    if (!offer || others.length > 0)
      throw new Error(`Expected one offer, but got ${offer ? "more" : "none"}`);
    return offer;
  }

  decline(offer: Allocation, refuseMs = 0): void {
    this.allocator.returnOffer(offer);
    this.allocator.decline(offer, this.nowMs, refuseMs);
  }

  /** Claims `used`, declines the rest, and returns the claim. */
  accept(offer: Allocation, used: Resources | string, refuseMs = 0): Allocation {
    const claim = { ...offer, resources: asResources(used) };
    this.allocator.returnOffer(offer);
    this.allocator.claim(claim);
    this.allocator.decline(
      { ...offer, resources: offer.resources.minus(claim.resources) },
      this.nowMs,
      refuseMs,
      false,
    );
    return claim;
  }

  why(framework: string, agent: string, role = "*"): string | undefined {
    return this.allocator.explain(agentId(agent), frameworkId(framework), role)?.reason;
  }
}
