import type { ClusterConfig } from "../../dist/cluster/config.js";
import { Quantities } from "../../dist/resources/quantities.js";

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const WEEK = 7 * 24 * 60 * MINUTE;

/** The master's defaults, but for a timeout that lets the benchmark reach orphaning in a few rounds of pings. */
export const CONFIG: ClusterConfig = {
  offerTimeoutMs: undefined,
  allocationIntervalMs: SECOND,
  roles: undefined,
  weights: undefined,
  minAllocatableResources: [Quantities.parse("cpus:0.01"), Quantities.parse("mem:32")],
  fairSharingExcludedResourceNames: undefined,
  filterGpuResources: true,
  offerConstraintsMaxProgramSize: 100,
  agentPingTimeoutMs: 15 * SECOND,
  maxAgentPingTimeouts: 5,
  agentReregisterTimeoutMs: 10 * MINUTE,
  agentRemovalRateLimit: undefined,
  recoveryAgentRemovalLimit: 1,
  agentOrphanTimeoutMs: MINUTE,
  lostTaskPolicy: "keep",
  agentLaunchWindow: 32,
  domain: undefined,
  requireAgentDomain: false,
  rootSubmissions: true,
  frameworkReregisterTimeoutMs: 10 * MINUTE,
  registryGcIntervalMs: 15 * MINUTE,
  registryMaxAgentAgeMs: 2 * WEEK,
  registryMaxAgentCount: 102_400,
  maxCompletedFrameworks: 50,
  maxCompletedTasksPerFramework: 1000,
  maxUnreachableTasksPerFramework: 1000,
};
