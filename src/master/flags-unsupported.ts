import { ignored, refused, type Unsupported } from "../flags/table.js";

const NO_MODULES = "Holdfast cannot load C++ modules";
const LOCAL_REGISTRY = "the registry is a database in --work_dir, which --zk replicates";
const NO_RECOVERY_PAUSE = "every claim is known after a restart, so offers need no pause";

/** The flags of `mesos-master` that Holdfast does not honour. */
export const MASTER_UNSUPPORTED: readonly Unsupported[] = [
  ignored("quorum", "with --zk the quorum is ZooKeeper's, and any one master can lead"),
  ignored("registry_strict", LOCAL_REGISTRY, { isSwitch: true }),
  ignored("registry_fetch_timeout", LOCAL_REGISTRY),
  ignored("registry_store_timeout", LOCAL_REGISTRY),
  ignored("log_auto_initialize", LOCAL_REGISTRY, { isSwitch: true }),
  ignored("allocator_agent_recovery_factor", NO_RECOVERY_PAUSE),
  ignored("allocator_recovery_timeout", NO_RECOVERY_PAUSE),
  ignored("offer_constraints_re2_max_mem", "the size of a regular expression's program bounds its memory"),
  ignored("memory_profiling", "it concerns jemalloc", { isSwitch: true }),

  refused("modules", NO_MODULES),
  refused("modules_dir", NO_MODULES),
  refused("hooks", NO_MODULES, { harmless: [""] }),
  refused("allocator", NO_MODULES, { harmless: ["hierarchical", "HierarchicalDRF"] }),
  refused("authenticators", NO_MODULES, { harmless: ["crammd5"] }),
  refused("authorizers", NO_MODULES, { harmless: ["local"] }),
  refused("http_authenticators", NO_MODULES, { harmless: ["basic", ""] }),
  refused("http_framework_authenticators", NO_MODULES, { harmless: ["basic", ""] }),
  refused("master_contender", NO_MODULES),
  refused("master_detector", NO_MODULES),
];
