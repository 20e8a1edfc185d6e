import type { Quantities } from "../../resources/quantities.js";
import type { Resources } from "../../resources/resources.js";
import type {
  AgentInfo,
  AgentInfo_Capability_Type,
  DomainInfo,
  FrameworkInfo,
} from "../../wire/generated/mesos.js";
import type { AgentId, FrameworkId } from "../ids.js";
import type { CompiledConstraints } from "./constraints.js";

/** Resources of one agent, offered to or claimed by one framework in one role. */
export interface Allocation {
  readonly agentId: AgentId;
  readonly frameworkId: FrameworkId;
  readonly role: string;
  readonly resources: Resources;
}

export interface AllocatorOptions {
  /** The least time before declined resources reach the same framework again. */
  readonly allocationIntervalMs: number;
  /** An offer must hold at least one of these. With none listed, any offer will do. */
  readonly minAllocatable: readonly Quantities[];
  /** Resource names that do not count toward anyone's share. */
  readonly fairSharingExcluded: ReadonlySet<string>;
  /** Numbers from 0 up to 1, with which to order roles, or a role's frameworks, at random and not by share. */
  readonly roleLots?: () => number;
  readonly frameworkLots?: () => number;
  /** Keep agents that have GPUs for frameworks with GPU_RESOURCES. */
  readonly filterGpuResources: boolean;
  readonly domain?: DomainInfo | undefined;
  /** Something was given back that the books do not have, which only a fault in the caller can cause. */
  onUnaccounted(allocation: Allocation): void;
}

export interface FrameworkSettings {
  readonly info: FrameworkInfo;
  readonly roles: readonly string[];
  readonly suppressedRoles: ReadonlySet<string>;
  readonly constraints?: CompiledConstraints | undefined;
}

export interface AgentSettings {
  readonly info: AgentInfo;
  readonly capabilities: ReadonlySet<AgentInfo_Capability_Type>;
  readonly total: Resources;
}

/**
 * Unless the agent is overcommitted, offered + claimed + free = total. A shared volume appears once:
 * as claimed if anything claims it, or else as offered if it is in any offer.
 */
export interface Books {
  readonly total: Resources;
  readonly offered: Resources;
  readonly claimed: Resources;
  readonly free: Resources;
  /** Its claims and offers add up to more than it has, or hold the same port twice. */
  readonly overcommitted: boolean;
}

export interface Quota {
  readonly guarantees: Quantities;
  /** A name that is not listed has no limit. */
  readonly limits: Quantities;
}

/** The quantities cover the role and the roles below it, on agents that are counted. */
export interface RoleView {
  readonly name: string;
  readonly weight: number;
  readonly quota: Quota;
  /** Those that subscribe to this very role, or still hold something in it. */
  readonly frameworks: readonly FrameworkId[];
  readonly allocated: Quantities;
  readonly offered: Quantities;
  readonly reserved: Quantities;
  /** Reservations, used or not, and claims on what is neither reserved nor revocable. */
  readonly consumedQuota: Quantities;
  /** The scalars, claimed or offered, that make up its share. */
  readonly held: Quantities;
}

/** What keeps one agent from being offered to one framework in one role. */
export type Obstacle =
  | { readonly reason: "filtered"; readonly untilMs: number }
  | {
      readonly reason:
        | "not-subscribed"
        | "inactive"
        | "suppressed"
        | "agent-not-offerable"
        | "agent-overcommitted"
        | "agent-lacks-capability"
        | "gpu-agent"
        | "remote-region"
        | "constraints"
        // The rest say why less than the minimum is left.
        | "agent-too-small"
        | "claimed"
        | "offered"
        | "reserved"
        | "framework-lacks-capability"
        | "quota-limit"
        | "quota-headroom";
    };

/** What a framework has been offered of an agent, with what is free for its role, narrowed step by step. */
export interface Portions {
  readonly reason?: undefined;
  readonly available: Resources;
  /** Of the kinds that it has said it understands. */
  readonly usable: Resources;
  readonly underLimit: Resources;
  /** Less what is kept for other roles' guarantees. */
  readonly granted: Resources;
}
