import type { Logger } from "../log/logger.js";
import type { AgentInfo } from "../wire/generated/mesos.js";
import type { CheckpointStore } from "./checkpoint/store.js";
import type { AgentConfig } from "./flags.js";
import type { ProcessWatcher } from "./process/watcher.js";
import type { Volumes } from "./storage/volumes.js";

/** What all the parts of one agent share. */
export interface AgentContext {
  readonly config: AgentConfig;
  /** The address that the master and executors are told. */
  readonly ip: string;
  readonly ownPid: string;
  readonly bootId: string;
  readonly store: CheckpointStore;
  readonly watcher: ProcessWatcher;
  readonly volumes: Volumes;
  readonly log: Logger;
  /** Has an id once the agent has ever been registered. */
  info(): AgentInfo;
}
