import type { ClusterConfig } from "../cluster/index.js";
import { addressSettings } from "../flags/address.js";
import { domain, quantities, resourceName, role, weights } from "../flags/cluster-values.js";
import { credential } from "../flags/credentials.js";
import { readLibprocessSecurity } from "../flags/libprocess-variables.js";
import { type ParsedFlags, parseFlags } from "../flags/parse.js";
import { type ConfigOf, type Environment, type FlagTable, flag, optional } from "../flags/table.js";
import {
  boolean,
  duration,
  integer,
  listOf,
  oneOf,
  path,
  percentage,
  positiveDuration,
  rate,
  refine,
  text,
} from "../flags/values.js";
import { LOG_SETTINGS, LOG_UNSUPPORTED } from "../log/flags.js";
import { FatalError } from "../system/errors.js";
import { parsePid } from "../wire/libprocess/pid.js";
import { trustIn } from "../wire/networks.js";
import { SESSION_TIMEOUT, zooKeeperAddress, zooKeeperCredentials } from "../zookeeper/flags.js";
import { ADMISSION_SETTINGS, checkAdmission } from "./admission/flags.js";
import { MASTER_UNSUPPORTED } from "./flags-unsupported.js";
import { checkSecurityFlags, SECURITY_SETTINGS } from "./security/flags.js";

export const DEFAULT_MASTER_PORT = 5050;

const SORTER = oneOf("drf", "random");

const OFFER_SETTINGS = {
  offerTimeoutMs: optional(
    "offer_timeout",
    positiveDuration,
    "Take back an offer that goes unanswered this long.",
  ),
  allocationIntervalMs: flag(
    "allocation_interval",
    positiveDuration,
    "1secs",
    "The soonest that a framework is offered again what it declined. Other offers are made at once.",
  ),
  roles: optional("roles", listOf(role), "The only roles, besides *, that frameworks may use."),
  weights: optional(
    "weights",
    weights,
    "Each role's weight in fair sharing. A role not listed has 1. Used only while the registry has no weights.",
  ),
  minAllocatableResources: flag(
    "min_allocatable_resources",
    listOf(quantities, "|"),
    "cpus:0.01|mem:32",
    "An offer must hold at least one of these sets, each written like cpus:1;mem:64.",
  ),
  fairSharingExcludedResourceNames: optional(
    "fair_sharing_excluded_resource_names",
    listOf(resourceName),
    "Resources that do not count toward a share, such as gpus.",
  ),
  roleSorter: flag(
    "role_sorter",
    SORTER,
    "drf",
    "How roles are ordered for an offer: by share, or by lot and weight.",
    { alias: "user_sorter" },
  ),
  frameworkSorter: flag("framework_sorter", SORTER, "drf", "How the frameworks of one role are ordered."),
  filterGpuResources: flag(
    "filter_gpu_resources",
    boolean,
    "true",
    "Offer agents that have GPUs only to frameworks with the GPU_RESOURCES capability.",
  ),
  offerConstraintsMaxProgramSize: flag(
    "offer_constraints_re2_max_program_size",
    integer(1),
    "100",
    "The most instructions that a regular expression in an offer constraint may compile to.",
  ),
};

const AGENT_SETTINGS = {
  agentPingTimeoutMs: flag(
    "agent_ping_timeout",
    refine(duration, (ms) => ms >= 1000 && ms <= 900_000, "expected a duration from 1secs to 15mins"),
    "15secs",
    "How long an agent has to answer each ping.",
    { alias: "slave_ping_timeout" },
  ),
  maxAgentPingTimeouts: flag(
    "max_agent_ping_timeouts",
    integer(1),
    "5",
    "How many pings in a row an agent may miss before it is unreachable.",
    { alias: "max_slave_ping_timeouts" },
  ),
  agentReregisterTimeoutMs: flag(
    "agent_reregister_timeout",
    positiveDuration,
    "10mins",
    "How long an agent has to return, after a disconnection or a master restart, before it is unreachable.",
    { alias: "slave_reregister_timeout" },
  ),
  agentRemovalRateLimit: optional(
    "agent_removal_rate_limit",
    rate,
    "The fastest that agents are marked unreachable, such as 1/10mins.",
    { alias: "slave_removal_rate_limit" },
  ),
  /** A fraction from 0 to 1. */
  recoveryAgentRemovalLimit: flag(
    "recovery_agent_removal_limit",
    percentage,
    "100%",
    "If more than this share of agents stay away after a restart, the master stops and marks none unreachable.",
    { alias: "recovery_slave_removal_limit" },
  ),
  agentOrphanTimeoutMs: flag(
    "agent_orphan_timeout",
    positiveDuration,
    "2weeks",
    "How long an agent may be unreachable before its tasks are written off and removals stop waiting for it.",
  ),
  lostTaskPolicy: flag(
    "lost_task_policy",
    oneOf("keep", "kill"),
    "keep",
    "What to do with a task that returns after a framework that is not partition-aware was told it was lost.",
  ),
  agentLaunchWindow: flag(
    "agent_launch_window",
    integer(1),
    "32",
    "How many of one framework's launches may be unanswered on one agent. The rest wait in the master.",
  ),
  maxExecutorsPerAgent: optional(
    "max_executors_per_agent",
    integer(),
    "Offer no agent that has this many executors. Those of command tasks do not count.",
    { alias: "max_executors_per_slave" },
  ),
  whitelist: optional(
    "whitelist",
    path,
    "A file of the only hostnames whose agents are offered, one a line. It is read again every 5 seconds.",
    { mayBeEmpty: true },
  ),
  domain: optional("domain", domain, "The master's region and zone, as a DomainInfo."),
  requireAgentDomain: flag(
    "require_agent_domain",
    boolean,
    "false",
    "Turn away agents that have no --domain.",
  ),
};

const FRAMEWORK_SETTINGS = {
  rootSubmissions: flag("root_submissions", boolean, "true", "Let frameworks subscribe with the user root."),
  frameworkReregisterTimeoutMs: optional(
    "framework_reregister_timeout",
    positiveDuration,
    "How long a framework has to return after a master restart, if that is longer than its failover timeout. Without it, one that has subscribed here has 10 minutes, and any other is awaited for ever.",
  ),
};

const HISTORY_SETTINGS = {
  registryGcIntervalMs: flag(
    "registry_gc_interval",
    positiveDuration,
    "15mins",
    "How often the registry is pruned.",
  ),
  registryMaxAgentAgeMs: flag(
    "registry_max_agent_age",
    duration,
    "2weeks",
    "How long the registry remembers agents that have left, and removed frameworks.",
  ),
  registryMaxAgentCount: flag(
    "registry_max_agent_count",
    integer(),
    "102400",
    "The most agents that the registry remembers after they have left.",
  ),
  maxCompletedFrameworks: flag(
    "max_completed_frameworks",
    integer(),
    "50",
    "How many removed frameworks the history keeps.",
  ),
  maxCompletedTasksPerFramework: flag(
    "max_completed_tasks_per_framework",
    integer(),
    "1000",
    "How many ended tasks it keeps for each framework.",
  ),
  publishPerFrameworkMetrics: flag(
    "publish_per_framework_metrics",
    boolean,
    "true",
    "Give each framework metrics of its own, for up to 1000 frameworks.",
  ),
  maxUnreachableTasksPerFramework: flag(
    "max_unreachable_tasks_per_framework",
    integer(),
    "1000",
    "How many unreachable tasks are shown for each framework.",
  ),
};

const OPERATOR_SETTINGS = {
  maxOperatorSubscribers: flag(
    "max_operator_event_stream_subscribers",
    integer(1),
    "1000",
    "The most subscribers to the operator API's events. One more closes the oldest's stream.",
  ),
  jsonp: flag(
    "jsonp",
    boolean,
    "false",
    "Answer requests for JSONP, which lets any web page read the cluster.",
  ),
  webuiDir: optional(
    "webui_dir",
    path,
    "A directory of web pages to serve at /, such as Mesos's. The console is then at /console.",
    { mayBeEmpty: true },
  ),
  externalLogFile: optional(
    "external_log_file",
    path,
    "The file to serve as the master's log, in place of the one in --log_dir.",
    { mayBeEmpty: true },
  ),
};

/** Every flag of `mesos-master`, and Holdfast's own. */
export const MASTER_FLAGS = {
  settings: {
    workDir: optional(
      "work_dir",
      path,
      "The directory that holds the registry. It must outlive a reboot. Required, unless the registry is in memory.",
      { mayBeEmpty: true },
    ),
    registry: flag(
      "registry",
      oneOf("replicated_log", "log_storage", "in_memory"),
      "replicated_log",
      "With in_memory nothing is stored, and each leader starts afresh. The others mean the database in --work_dir.",
    ),
    cluster: optional("cluster", text, "A name for the cluster, shown in /state."),
    ...addressSettings(DEFAULT_MASTER_PORT),
    zk: optional(
      "zk",
      zooKeeperAddress,
      "Elect the leader, and replicate the registry, through this ZooKeeper.",
    ),
    zkPreviousCredentials: optional(
      "zk_previous_credentials",
      zooKeeperCredentials,
      "While the password in --zk is being changed, the user:password that it had before.",
    ),
    importCredential: optional(
      "import_credential",
      credential,
      "A file with a principal that may see everything, and its secret, with which a standby reads a Mesos leader.",
    ),
    zkSessionTimeoutMs: SESSION_TIMEOUT,
    ...OFFER_SETTINGS,
    ...AGENT_SETTINGS,
    ...FRAMEWORK_SETTINGS,
    ...HISTORY_SETTINGS,
    ...SECURITY_SETTINGS,
    ...ADMISSION_SETTINGS,
    ...OPERATOR_SETTINGS,
    ...LOG_SETTINGS,
  },
  unsupported: [...MASTER_UNSUPPORTED, ...LOG_UNSUPPORTED.filter(({ name }) => name !== "external_log_file")],
  readVariables: readLibprocessSecurity,
} satisfies FlagTable;

export type MasterConfig = ConfigOf<typeof MASTER_FLAGS> & Pick<ClusterConfig, "servesUnauthenticatedDriver">;

/** Reads the master's flags, and checks them against each other. */
export function parseMasterFlags(args: readonly string[], env: Environment = {}): ParsedFlags<MasterConfig> {
  const parsed = parseFlags(MASTER_FLAGS, args, env);
  const { workDir, registry, roles, weights, zk, zkPreviousCredentials } = parsed.config;
  if (workDir === undefined && registry !== "in_memory")
    throw new FatalError("--work_dir=PATH is required. It holds the registry, and must outlive a reboot.");
  if (zkPreviousCredentials && !zk?.credentials)
    throw new FatalError("--zk_previous_credentials needs the new user:password in --zk.");
  for (const name of weights?.keys() ?? []) {
    if (roles !== undefined && name !== "*" && !roles.includes(name)) {
      throw new FatalError(`--weights names the role ${name}. Add it to --roles, or leave --roles out.`);
    }
  }
  const { authenticateFrameworks, trustedNetworks, tls } = parsed.config;
  const trusts = trustIn(trustedNetworks);
  const servesUnauthenticatedDriver = (pid: string) =>
    !authenticateFrameworks && (tls?.certifiesClients || trusts(parsePid(pid)?.host ?? ""));
  return {
    config: { ...parsed.config, servesUnauthenticatedDriver },
    notices: [...parsed.notices, ...checkSecurityFlags(parsed.config), ...checkAdmission(parsed.config)],
  };
}
