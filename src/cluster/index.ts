/** The only door to the core. The linter lets the rest of the program import nothing else of it. */

export { allows, denial, type Need, OBJECT_FIELDS } from "./access/acls.js";
export { Sight } from "./access/sight.js";
export { FROM_AGENT, type FromAgent, TO_AGENT } from "./agent-protocol.js";
export type { Allocation, Books, RoleView } from "./allocator/types.js";
export { Cluster } from "./cluster.js";
export type { ClusterConfig } from "./config.js";
export type { Effect, EventEffect, MessageEffect, OperatorEventEffect, Write } from "./effects.js";
export { type AgentId, agentIdOf, type FrameworkId, frameworkIdOf, taskIdOf } from "./ids.js";
export type { AgentAnswer, Input, OperatorCommand, Outcome, Question } from "./inputs.js";
export { isConnected } from "./model/agent.js";
export { isClaimed } from "./model/claim.js";
export { isWriteOff } from "./model/evidence.js";
export { unconfirmedCount } from "./model/framework.js";
export { InconsistentRegistryError } from "./model/inconsistency.js";
export { machineKeyAt } from "./model/machine.js";
export type { OverdueOffers } from "./model/offer.js";
export { type Executor, RESTORATION, SUPERSEDED, type Task } from "./model/records.js";
export { containerOf } from "./model/runs.js";
export { windowAt } from "./model/service.js";
export { HISTORY_KEYS, storeAgentsAndFrameworks, writeOf } from "./model/stored.js";
export { isCondemned } from "./model/task.js";
export type { Finding } from "./projections/explain.js";
export type { FrameworkView } from "./projections/frameworks.js";
export type { MachineView } from "./projections/maintenance.js";
export { agentReport, outOfReachStatus, standingOf } from "./projections/messages.js";
export type { MetricsView } from "./projections/metrics/cluster.js";
export {
  counter,
  type Family,
  gauge,
  keySegment,
  type Labels,
  MESOS_RESOURCES,
  resourceSample,
  type Sample,
  sample,
} from "./projections/metrics/family.js";
export type { AwaitedAgentView, RemovalView } from "./projections/removals.js";
export {
  type AgentBooks,
  type AgentsView,
  allOf,
  type ClusterView,
  everyTaskOf,
  type FrameworksView,
  Snapshot,
} from "./projections/snapshot.js";
export type { AgentView, Holdings } from "./projections/views.js";
export { visibleEvent } from "./projections/visible.js";
export type { Silence } from "./projections/waits.js";
export { HEARTBEAT_INTERVAL_SECONDS } from "./protocol/frameworks/subscription.js";
export { Recovery } from "./recovery.js";
export { withoutSecrets } from "./secrets.js";
export { validateVersion } from "./validation/agent.js";
export { rolesOf } from "./validation/framework.js";
export { missingFor } from "./validation/problem.js";
