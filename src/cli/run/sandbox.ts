/** The two ways to a command task's `stdout` and `stderr`: through a Holdfast master, or straight from its agent. */
import { isRefusal, tolerate } from "../../client/errors.js";
import { exchange, getJson, understand } from "../../client/http.js";
import type { Scheduler } from "../../client/scheduler.js";
import type { LogFile } from "../../reports/shapes.js";
import type { Offer } from "../../wire/generated/mesos.js";

/** The most that a stock agent returns from one read. */
const READ_BYTES = 64 * 1024;

/** So that a master or an agent out of reach does not hold up the exit for long. */
const REQUEST_TIMEOUT_MS = 10_000;

const DEFAULT_AGENT_PORT = 5051;

const NOTHING = Buffer.alloc(0);

/** `offset` is below the one that was asked for if the file has been cut short. */
export interface Piece {
  readonly offset: number;
  readonly data: Buffer;
}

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

export class Sandbox {
  readonly #agent: URL;
  #directory: string | undefined;

  constructor(
    private readonly scheduler: Pick<Scheduler, "readLog">,
    offer: Pick<Offer, "url" | "hostname">,
    private readonly taskId: string,
  ) {
    const { scheme = "http", address } = offer.url ?? {};
    this.#agent = new URL(
      `${scheme}://${address?.ip ?? offer.hostname}:${address?.port ?? DEFAULT_AGENT_PORT}`,
    );
  }

  /** The next piece of a file. It is empty at the end, and until the process starts. Throws a `MasterError`. */
  async read(file: LogFile, offset: number): Promise<Piece> {
    const query = { task_id: this.taskId, file, offset };
    try {
      const piece = await this.scheduler.readLog(query, AbortSignal.timeout(REQUEST_TIMEOUT_MS));
      return piece ?? (await this.#readFromAgent(file, offset));
    } catch (error) {
      if (isRefusal(error, 404)) return { offset, data: NOTHING };
      if (!isRefusal(error, 401, 403)) throw error;
      // The agent may serve this user all the same, as it does one who has a certificate of their own.
      return this.#readFromAgent(file, offset).catch(() => Promise.reject(error));
    }
  }

  async #readFromAgent(file: LogFile, offset: number): Promise<Piece> {
    this.#directory ??= await this.#findDirectory();
    if (this.#directory === undefined) return { offset, data: NOTHING };
    const path = encodeURIComponent(`${this.#directory}/${file}`);
    const url = new URL(`/files/read?path=${path}&offset=${offset}&length=${READ_BYTES}`, this.#agent);
    const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MS);
    const reply = await exchange(url, { signal }).catch(tolerate(404));
    if (!reply) return { offset, data: NOTHING };
    // A stock agent puts the file's bytes in the JSON string as they are, valid UTF-8 or not.
    return understand(url, () => {
      const piece = JSON.parse(reply.body.toString("latin1"));
      return { offset: piece.offset ?? offset, data: Buffer.from(piece.data, "latin1") };
    });
  }

  /** A command task's executor has the task's id. */
  async #findDirectory(): Promise<string | undefined> {
    const state = await getJson<AgentState>(new URL("/state", this.#agent), {
      signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
    });
    return [...(state.frameworks ?? []), ...(state.completed_frameworks ?? [])]
      .flatMap(({ executors = [], completed_executors = [] }) => [...executors, ...completed_executors])
      .find((executor) => executor.id === this.taskId)?.directory;
  }
}
