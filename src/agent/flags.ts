import { addressSettings } from "../flags/address.js";
import { domain, role } from "../flags/cluster-values.js";
import { credential } from "../flags/credentials.js";
import { readLibprocessSecurity } from "../flags/libprocess-variables.js";
import { type ConfigOf, flag, ignored, optional, refused, required } from "../flags/table.js";
import { networks, origins } from "../flags/trust.js";
import {
  boolean,
  duration,
  HIDDEN,
  integer,
  json,
  number,
  oneOf,
  path,
  positiveDuration,
  refine,
  type ValueType,
} from "../flags/values.js";
import { LOG_SETTINGS, LOG_UNSUPPORTED } from "../log/flags.js";
import { parseAttributes, parseResources } from "../resources/parse.js";
import { isZooKeeperAddress, parseZooKeeperAddress, type ZooKeeperAddress } from "../zookeeper/address.js";
import { SESSION_TIMEOUT, withoutPassword } from "../zookeeper/flags.js";

const masterAddress: ValueType<{ readonly host: string; readonly port: number } | ZooKeeperAddress> = {
  placeholder: "HOST:PORT",
  redact: withoutPassword,
  parse(value) {
    if (isZooKeeperAddress(value)) return parseZooKeeperAddress(value);
    const [, host, port] = /^(?:master@)?([\w.-]+):(\d+)$/.exec(value) ?? [];
    if (host === undefined || port === undefined)
      throw new Error("expected host:port, master@ip:port or a zk:// address");
    return { host, port: integer(1, 65_535).parse(port) };
  },
};

/** Stays text, because what it means depends on --default_role. */
const resourcesText: ValueType<string> = {
  placeholder: "NAME:VALUE;...",
  parse(value) {
    parseResources(value);
    return value;
  },
};

const environment = json((parsed): ReadonlyMap<string, string> => {
  const isObject = typeof parsed === "object" && parsed !== null && !Array.isArray(parsed);
  if (!isObject || Object.values(parsed).some((value) => typeof value !== "string")) {
    throw new Error('expected an object of strings, such as {"PATH": "/usr/bin:/bin"}');
  }
  return new Map(Object.entries(parsed));
});

const SETTINGS = {
  master: required(
    "master",
    masterAddress,
    "The master to register with, or the zk:// address of its election.",
  ),
  zkSessionTimeoutMs: SESSION_TIMEOUT,
  credential: optional(
    "credential",
    credential,
    "A file with the principal and secret with which to authenticate to the master.",
  ),
  workDir: required("work_dir", path, "Where sandboxes and checkpoints are kept."),
  ...addressSettings(5051),
  trustedNetworks: optional(
    "trusted_networks",
    networks,
    "The networks, besides loopback and the master, that may read this agent's state and every sandbox.",
  ),
  trustedOrigins: optional(
    "trusted_origins",
    origins,
    "Web origins, besides the agent's own, under which a browser is served.",
  ),
  resources: optional(
    "resources",
    resourcesText,
    "What to offer. Unless named, cpus, mem, disk and ports are detected.",
  ),
  attributes: optional(
    "attributes",
    { placeholder: "NAME:VALUE;...", parse: parseAttributes },
    "Facts about this machine that go with its offers.",
  ),
  defaultRole: flag("default_role", role, "*", "The role that resources without one are reserved for."),
  domain: optional("domain", domain, "This machine's region and zone, as a DomainInfo."),
  switchUser: flag(
    "switch_user",
    boolean,
    "true",
    "Run each task as the user it names, not as the agent's own.",
  ),
  recover: flag(
    "recover",
    oneOf("reconnect", "cleanup"),
    "reconnect",
    "What to do with the tasks of the last run: take them back, or stop them and exit.",
  ),
  reconfigurationPolicy: flag(
    "reconfiguration_policy",
    oneOf("equal", "additive"),
    "equal",
    "Whether a restart may add resources, attributes or a domain.",
  ),
  executorEnvironment: optional(
    "executor_environment_variables",
    { ...environment, redact: () => HIDDEN },
    "Variables that every task gets.",
  ),
  shutdownGraceMs: flag(
    "executor_shutdown_grace_period",
    duration,
    "5secs",
    "How long a shutdown waits before SIGKILL, for a task or an executor that names no grace period.",
  ),
  executorRegistrationMs: flag(
    "executor_registration_timeout",
    positiveDuration,
    "1mins",
    "How long a new executor has to subscribe.",
  ),
  executorReregistrationMs: flag(
    "executor_reregistration_timeout",
    positiveDuration,
    "2secs",
    "How long an executor has to subscribe again after the agent restarts.",
  ),
  recoveryTimeoutMs: flag(
    "recovery_timeout",
    duration,
    "15mins",
    "How long executors are told to wait for an absent agent. Command tasks wait however long it takes.",
  ),
  fetcherStallMs: flag(
    "fetcher_stall_timeout",
    positiveDuration,
    "1mins",
    "How long a download may receive nothing before it fails.",
  ),
  frameworksHome: optional("frameworks_home", path, "The directory that relative paths in URIs start from."),
  gcDelayMs: flag(
    "gc_delay",
    duration,
    "1weeks",
    "The longest that an ended sandbox is kept. A fuller disk shortens it.",
  ),
  gcDiskHeadroom: flag(
    "gc_disk_headroom",
    refine(number, (share) => share >= 0 && share <= 1, "expected a number from 0 to 1"),
    "0.1",
    "The share of the disk to keep free. With less, ended sandboxes are deleted at once.",
  ),
  diskWatchMs: flag(
    "disk_watch_interval",
    positiveDuration,
    "1mins",
    "How often to look for sandboxes to delete.",
  ),
  registrationBackoffMs: flag(
    "registration_backoff_factor",
    duration,
    "1secs",
    "The longest wait before registering. It doubles with each try, up to a minute.",
  ),
  maxCompletedTasks: flag(
    "max_completed_executors_per_framework",
    integer(),
    "150",
    "How many ended tasks of each framework the HTTP API shows.",
  ),
  ...LOG_SETTINGS,
};

/** Flags with one reason, separated by spaces. A switch ends in "?". */
function group(make: typeof ignored, reason: string, names: string) {
  return names
    .trim()
    .split(/\s+/)
    .map((name) => make(name.replace("?", ""), reason, { isSwitch: name.endsWith("?") }));
}

const NO_CONTAINERS = "this agent runs plain processes, not containers";
const NO_ISOLATION = "this agent does not isolate tasks, so use a stock mesos-agent for that";
const NO_SECURITY = "this agent's own endpoints have no authentication or authorization";
const NO_MODULES = "this agent loads no modules or plugins";

const IGNORED = [
  ...LOG_UNSUPPORTED,
  ignored("containerizers", NO_CONTAINERS),
  ignored("agent_subsystems", NO_CONTAINERS, { alias: "slave_subsystems" }),
  ...group(
    ignored,
    NO_CONTAINERS,
    `launcher launcher_dir runtime_dir sandbox_directory image_providers image_provisioner_backend image_gc_config
    appc_simple_discovery_uri_prefix appc_store_dir docker docker_registry docker_store_dir docker_config
    docker_volume_checkpoint_dir docker_volume_chown? docker_ignore_runtime? docker_remove_delay docker_socket
    docker_kill_orphans? docker_mesos_image docker_stop_timeout cgroups_destroy_timeout cgroups_hierarchy
    cgroups_root cgroups_cpu_enable_pids_and_tids_count? cgroups_net_cls_primary_handle
    cgroups_net_cls_secondary_handles allowed_devices host_path_volume_force_creation perf_events perf_interval
    perf_duration revocable_cpu_low_priority? systemd_enable_support? systemd_runtime_directory volume_gid_range
    default_container_shm_size default_container_dns container_ports_watch_interval check_agent_port_range_only?
    container_ports_isolated_range network_cni_plugins_dir network_cni_config_dir network_cni_root_dir_persist?
    network_cni_metrics? container_disk_watch_interval xfs_project_range xfs_quota_headroom seccomp_config_dir`,
  ),
  ...group(
    ignored,
    "command tasks need no executor here, and custom executors use HTTP over TCP",
    `executor_reregistration_retry_interval http_command_executor? http_executor_domain_sockets?
    domain_socket_location http_heartbeat_interval`,
  ),
  ...group(
    ignored,
    "this agent has no fetcher cache and no Hadoop client",
    "fetcher_cache_size fetcher_cache_dir hadoop_home",
  ),
  ignored("gc_non_executor_container_sandboxes", "a task group's sandboxes are deleted with its executor's", {
    isSwitch: true,
  }),
  ...group(
    ignored,
    "this agent authenticates with each attempt to register",
    "authentication_backoff_factor authentication_timeout_min authentication_timeout_max",
  ),
  ignored("http_authenticators", NO_SECURITY),
  ignored("http_cors_allowed_origins", "no page of another origin may read this agent"),
  ...group(
    ignored,
    "this agent does not oversubscribe",
    "qos_correction_interval_min oversubscribed_resources_interval",
  ),
  ...group(ignored, "this agent speaks IPv4 only", "ip6 ip6_discovery_command"),
  ignored("strict", "a damaged checkpoint always stops the start", { isSwitch: true }),
  ignored("agent_features", "this agent advertises what it can do"),
  ignored("memory_profiling", "it concerns jemalloc", { isSwitch: true }),
];

const REFUSED = [
  refused("isolation", NO_ISOLATION, {
    harmless: [
      "",
      "posix/cpu",
      "posix/mem",
      "posix/cpu,posix/mem",
      "posix/mem,posix/cpu",
      "filesystem/posix",
    ],
  }),
  refused("effective_capabilities", NO_ISOLATION, { alias: "allowed_capabilities" }),
  ...group(
    refused,
    NO_ISOLATION,
    `bounding_capabilities cgroups_enable_cfs? cgroups_limit_swap? nvidia_gpu_devices default_container_info
    disallow_sharing_agent_ipc_namespace? disallow_sharing_agent_pid_namespace? enforce_container_ports?
    enforce_container_disk_quota? xfs_kill_containers? seccomp_profile_name`,
  ),
  refused("jwt_secret_key", NO_SECURITY, { alias: "executor_secret_key" }),
  refused("authenticatee", NO_MODULES, { harmless: ["crammd5"] }),
  refused("authorizer", NO_SECURITY, { harmless: ["local"] }),
  ...group(
    refused,
    NO_SECURITY,
    `acls firewall_rules http_credentials authenticate_http_readwrite? authenticate_http_readonly?
    authenticate_http_executors?`,
  ),
  ...group(
    refused,
    NO_MODULES,
    `modules modules_dir hooks container_logger secret_resolver resource_estimator qos_controller master_detector
    resource_provider_config_dir csi_plugin_config_dir disk_profile_adaptor`,
  ),
];

export const AGENT_FLAGS = {
  settings: SETTINGS,
  unsupported: [...IGNORED, ...REFUSED],
  readVariables: readLibprocessSecurity,
};

export type AgentConfig = ConfigOf<typeof AGENT_FLAGS>;
