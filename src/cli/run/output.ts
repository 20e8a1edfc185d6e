import { setTimeout as sleep } from "node:timers/promises";
import { MasterError } from "../../client/errors.js";
import { getJson, readBody, send, understand } from "../../client/http.js";
import type { Offer } from "../../wire/generated/mesos.js";
import { tell } from "../command.js";

/** Agents cannot push a file's growth, so it is polled, less often while the task is quiet. */
const MIN_POLL_MS = 25;
const MAX_POLL_MS = 1000;

/** The most that a stock agent returns from one read. */
const READ_BYTES = 64 * 1024;

/** So that an agent out of reach does not hold up the exit for long. */
const REQUEST_TIMEOUT_MS = 10_000;

const DEFAULT_AGENT_PORT = 5051;

interface Executor {
  readonly id: string;
  readonly directory: string;
}

interface Framework {
  readonly executors?: readonly Executor[];
  readonly completed_executors?: readonly Executor[];
}

interface AgentState {
  readonly frameworks?: readonly Framework[];
  readonly completed_frameworks?: readonly Framework[];
}

interface CopiedFile {
  readonly name: string;
  readonly sink: NodeJS.WritableStream;
  offset: number;
}

/** Copies a command task's `stdout` and `stderr` from its agent's HTTP endpoints as they grow. */
export class TaskOutput {
  readonly #agent: URL;
  readonly #taskId: string;
  readonly #files: readonly CopiedFile[];
  readonly #ended = new AbortController();
  readonly #following: Promise<void>;
  #sandbox: string | undefined;

  constructor(
    offer: Pick<Offer, "url" | "hostname">,
    taskId: string,
    sinks: Readonly<Record<"stdout" | "stderr", NodeJS.WritableStream>> = process,
  ) {
    const { scheme = "http", address } = offer.url ?? {};
    this.#agent = new URL(
      `${scheme}://${address?.ip ?? offer.hostname}:${address?.port ?? DEFAULT_AGENT_PORT}`,
    );
    this.#taskId = taskId;
    this.#files = (["stdout", "stderr"] as const).map((name) => ({ name, sink: sinks[name], offset: 0 }));
    this.#following = this.#follow();
  }

  /** Copies the rest, once the task has ended. */
  finish(): Promise<void> {
    this.#ended.abort();
    return this.#following;
  }

  async #follow(): Promise<void> {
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
        if (!hasWarned || isLastChance)
          tell(`Cannot read the task's output from its agent. ${error.message}`);
        hasWarned = true;
      }
      if (isLastChance) return;
    }
  }

  /** One read of each file, so that a busy one does not starve the other. True if either had grown. */
  async #copyOnce(): Promise<boolean> {
    this.#sandbox ??= await this.#findSandbox();
    if (this.#sandbox === undefined) return false;
    let hasGrown = false;
    for (const file of this.#files) {
      const data = await this.#read(`${this.#sandbox}/${file.name}`, file.offset);
      if (data.length === 0) continue;
      const failure = await new Promise((resolve) => file.sink.write(data, resolve));
      file.offset += data.length;
      hasGrown ||= !failure;
    }
    return hasGrown;
  }

  /** A command task's executor has the task's id. */
  async #findSandbox(): Promise<string | undefined> {
    const state = await getJson<AgentState>(new URL("/state", this.#agent), {
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
    return [...(state.frameworks ?? []), ...(state.completed_frameworks ?? [])]
      .flatMap(({ executors = [], completed_executors = [] }) => [...executors, ...completed_executors])
      .find((executor) => executor.id === this.#taskId)?.directory;
  }

  async #read(path: string, offset: number): Promise<Buffer> {
    const query = `path=${encodeURIComponent(path)}&offset=${offset}&length=${READ_BYTES}`;
    const url = new URL(`/files/read?${query}`, this.#agent);
    try {
      const body = await readBody(await send(url, { signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) }));
      // A stock agent puts the file's bytes in the JSON string as they are, valid UTF-8 or not.
      return understand(url, () => Buffer.from(JSON.parse(body.toString("latin1")).data, "latin1"));
    } catch (error) {
      // The file appears only when the process starts.
      if (error instanceof MasterError && error.status === 404) return Buffer.alloc(0);
      throw error;
    }
  }
}
