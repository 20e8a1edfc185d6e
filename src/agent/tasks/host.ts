import type { Stop_Cause } from "../../wire/generated/checkpoint.js";
import type { AgentContext } from "../context.js";
import type { Outbox } from "../outbox.js";
import type { Launcher } from "./launcher.js";

/** What the tasks and executors of one agent share. */
export interface TaskHost extends AgentContext {
  readonly launcher: Launcher;
  readonly outbox: Outbox;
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
