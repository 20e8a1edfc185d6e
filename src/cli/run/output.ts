import { setTimeout as sleep } from "node:timers/promises";
import { MasterError } from "../../client/errors.js";
import { mayPass } from "../../client/retry.js";
import type { LogFile } from "../../reports/shapes.js";
import { tell } from "../command.js";
import type { Piece, Sandbox } from "./sandbox.js";

/** Agents cannot push a file's growth, so it is polled, less often while the task is quiet. */
const MIN_POLL_MS = 25;
const MAX_POLL_MS = 1000;

/** How long a read waits for its turn at a busy master, and the last one for an agent that is restarting. */
const PATIENCE_MS = 30_000;

interface CopiedFile {
  readonly name: LogFile;
  readonly sink: NodeJS.WritableStream;
  offset: number;
}

/** Copies a command task's `stdout` and `stderr` as they grow. */
export class TaskOutput {
  readonly #files: readonly CopiedFile[];
  readonly #ended = new AbortController();
  readonly #following: Promise<boolean>;
  #hasAnswered = false;
  #awaitsAgent = false;

  constructor(
    private readonly sandbox: Pick<Sandbox, "read">,
    sinks: Readonly<Record<LogFile, NodeJS.WritableStream>> = process,
  ) {
    this.#files = (["stdout", "stderr"] as const).map((name) => ({ name, sink: sinks[name], offset: 0 }));
    this.#following = this.#follow();
  }

  /** Copies the rest, once the task has ended. False if that could not be read. */
  finish({ isAgentLost }: { isAgentLost: boolean }): Promise<boolean> {
    this.#awaitsAgent = this.#hasAnswered && !isAgentLost;
    this.#ended.abort();
    return this.#following;
  }

  async #follow(): Promise<boolean> {
    const { signal } = this.#ended;
    let hasWarned = false;
    for (let pauseMs = MIN_POLL_MS; ; pauseMs = Math.min(pauseMs * 2, MAX_POLL_MS)) {
      await sleep(pauseMs, undefined, { signal }).catch(() => {});
      // Only a pass that began after the task's end proves that nothing is left.
      const isLastChance = signal.aborted;
      try {
        if (await this.#copyOnce()) {
          while (await this.#copyOnce());
          pauseMs = MIN_POLL_MS;
        }
      } catch (error) {
        if (!(error instanceof MasterError)) throw error;
        if (!hasWarned || isLastChance) tell(`Cannot read the task's output. ${error.message}`);
        if (isLastChance) return false;
        hasWarned = true;
      }
      if (isLastChance) return true;
    }
  }

  /** One read of each file, so that a busy one does not starve the other. True if either had grown. */
  async #copyOnce(): Promise<boolean> {
    let hasGrown = false;
    for (const file of this.#files) {
      const { offset, data } = await this.#read(file);
      this.#hasAnswered ||= data.length > 0;
      if (offset < file.offset) {
        tell(`The task's ${file.name} was cut short. Starting again from its beginning.`);
        file.offset = 0;
        return true;
      }
      if (data.length === 0) continue;
      const failure = await new Promise((resolve) => file.sink.write(data, resolve));
      file.offset += data.length;
      hasGrown ||= !failure;
    }
    return hasGrown;
  }

  async #read({ name, offset }: CopiedFile): Promise<Piece> {
    const untilMs = performance.now() + PATIENCE_MS;
    for (;;) {
      try {
        return await this.sandbox.read(name, offset);
      } catch (error) {
        const isWorthWaiting = mayPass(error) && (error.status === 503 || this.#awaitsAgent);
        if (!isWorthWaiting || performance.now() > untilMs) throw error;
        await sleep(Math.random() * MAX_POLL_MS);
      }
    }
  }
}
