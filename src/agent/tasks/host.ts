import type { Logger } from "../../log/logger.js";
import type { Stop_Cause } from "../../wire/generated/checkpoint.js";
import type {
  AgentInfo,
  ExecutorID,
  FrameworkID,
  TaskState,
  TaskStatus,
} from "../../wire/generated/mesos.js";
import type { CheckpointStore } from "../checkpoint/store.js";
import type { AgentConfig } from "../flags.js";
import type { ProcessWatcher } from "../process/watcher.js";
import type { Volumes } from "../storage/volumes.js";
import type { Launcher } from "./launcher.js";

export interface ExecutorIds {
  readonly framework_id: FrameworkID;
  readonly executor_id: ExecutorID;
}

/** What the tasks and executors of one agent share. Each sender returns false if there is no master to send to. */
export interface TaskHost {
  readonly config: AgentConfig;
  readonly ip: string;
  readonly bootId: string;
  readonly store: CheckpointStore;
  readonly launcher: Launcher;
  readonly watcher: ProcessWatcher;
  readonly volumes: Volumes;
  readonly log: Logger;
  info(): AgentInfo;
  sendUpdate(frameworkId: string, status: TaskStatus, latestState?: TaskState): boolean;
  sendExit(ids: ExecutorIds, waitStatus: number): boolean;
  sendMessage(ids: ExecutorIds, data: Uint8Array): boolean;
  confirmShutdown(frameworkId: string): boolean;
}

/** Something whose processes the agent answers for: a command task or an executor. */
export interface Work {
  /** Names its sandbox. */
  readonly runId: string;
  /** Resolves once no process of it is left. */
  readonly ended: Promise<void>;
  /** Whether it runs on while the agent is away. */
  readonly outlivesAgent: boolean;
  /** Stops it with its own grace period, or with `maxGraceMs` if that is shorter. */
  shutDown(cause: Stop_Cause, maxGraceMs?: number): void;
}
