import type { Quantities } from "../resources/quantities.js";
import type { ACLs } from "../wire/generated/acls.js";
import type { DomainInfo } from "../wire/generated/mesos.js";

type Sorter = "drf" | "random";

/** The settings that the core acts on. Each is the master's setting of the same name. */
export interface ClusterConfig {
  /** Set when the master speaks TLS. Unless that may be downgraded, so does every agent. */
  readonly tls?: { readonly allowsDowngrade: boolean };

  readonly offerTimeoutMs: number | undefined;
  readonly allocationIntervalMs: number;
  readonly roles: readonly string[] | undefined;
  readonly weights: ReadonlyMap<string, number> | undefined;
  readonly minAllocatableResources: readonly Quantities[];
  readonly fairSharingExcludedResourceNames: readonly string[] | undefined;
  readonly roleSorter?: Sorter;
  readonly frameworkSorter?: Sorter;
  readonly filterGpuResources: boolean;
  readonly offerConstraintsMaxProgramSize: number;

  readonly agentPingTimeoutMs: number;
  readonly maxAgentPingTimeouts: number;
  readonly agentReregisterTimeoutMs: number;
  readonly agentRemovalRateLimit: { readonly permits: number; readonly perMs: number } | undefined;
  /** A fraction from 0 to 1. */
  readonly recoveryAgentRemovalLimit: number;
  readonly agentOrphanTimeoutMs: number;
  readonly lostTaskPolicy: "keep" | "kill";
  readonly maxExecutorsPerAgent?: number;
  readonly agentLaunchWindow: number;
  readonly domain: DomainInfo | undefined;
  readonly requireAgentDomain: boolean;

  /** Without them, everything is allowed. */
  readonly acls?: ACLs;
  /** Whether a call from a v0 driver at this pid is taken without authentication. It follows from several flags. */
  readonly servesUnauthenticatedDriver?: (pid: string) => boolean;
  readonly rootSubmissions: boolean;
  readonly frameworkReregisterTimeoutMs: number | undefined;

  readonly registryGcIntervalMs: number;
  readonly registryMaxAgentAgeMs: number;
  readonly registryMaxAgentCount: number;
  readonly maxCompletedFrameworks: number;
  readonly maxCompletedTasksPerFramework: number;
  readonly maxUnreachableTasksPerFramework: number;

  /** How much of the backlog one turn does. It has no flag: only tests make it small. */
  readonly sliceSize?: number;
  /** The same for the work of one scheduler, or of the operators. */
  readonly laneShare?: number;
}

/** Unless --framework_reregister_timeout is set: how long a scheduler has to find a new master. */
export const USUAL_REREGISTER_TIMEOUT_MS = 600_000;
