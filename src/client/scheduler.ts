import type { Credential } from "../flags/credentials.js";
import type { LogPiece, LogQuery } from "../reports/shapes.js";
import type {
  Filters,
  FrameworkID,
  FrameworkInfo,
  Offer,
  TaskInfo,
  TaskStatus,
} from "../wire/generated/mesos.js";
import type { Call } from "../wire/generated/scheduler.js";
import { MasterError } from "./errors.js";
import type { SchedulerEvent } from "./events.js";
import { type Format, mediaTypeOf } from "./http.js";
import { isThroughZooKeeper, LeaderWatch, locateMaster } from "./leader.js";
import { mayPass, pauseBeforeRetry } from "./retry.js";
import { EventStream } from "./stream.js";

export interface SchedulerOptions {
  /** `host:port`, a URL, or a `zk://` address. */
  readonly master: string;
  /** Give it a `failover_timeout`, or the master removes the framework as soon as its stream breaks. */
  readonly framework: FrameworkInfo;
  /** For a master that asks for a principal and its secret. */
  readonly credential?: Credential;
  /** `json` unless given. */
  readonly format?: Format;
  /** Acknowledge each update when the next event is asked for, so only after it was handled. On unless false. */
  readonly acknowledge?: boolean;
  /** Subscribe again, with the same framework id, when the stream is lost. If false, iterating throws. */
  readonly reconnect?: boolean;
  /** Called when the stream is lost. Offers made before then are void, and SUBSCRIBED marks its return. */
  readonly onDisconnected?: (error: MasterError) => void;
  /** Aborting it closes the scheduler. */
  readonly signal?: AbortSignal;
}

type Subscribed = Extract<SchedulerEvent, { type: "SUBSCRIBED" }>;

/**
 * A framework's subscription. Iterate over it for events, starting with SUBSCRIBED. They end after
 * `close()`, `teardown()` or an ERROR event. Leaving a loop ends nothing: the next loop carries on.
 */
export class Scheduler implements AsyncIterable<SchedulerEvent> {
  readonly frameworkId: FrameworkID;
  readonly #options: SchedulerOptions;
  readonly #closing = new AbortController();
  readonly #events: AsyncIterator<SchedulerEvent, void>;
  readonly #onAbort = () => this.close();
  readonly #leader: LeaderWatch;
  #stream: EventStream;
  /** Of the stream's master. One that is frozen answers no call, and the events would wait behind that. */
  #deposed: AbortSignal;
  #teardown: Promise<unknown> = Promise.resolve();

  /** Resolves once the master has accepted the framework. It tries once, and throws a `MasterError`. */
  static async subscribe(options: SchedulerOptions): Promise<Scheduler> {
    const url = await locateMaster(options.master, options.signal);
    const { stream, first } = await connect(url, options, options.framework, options.signal);
    if (first.type === "SUBSCRIBED") return new Scheduler(options, url, stream, first);
    stream.close();
    const reason = first.type === "ERROR" ? first.error.message : `it began with ${first.type}`;
    throw new MasterError(`The master refused the subscription: ${reason}`, 200);
  }

  private constructor(options: SchedulerOptions, url: URL, stream: EventStream, first: Subscribed) {
    this.frameworkId = first.subscribed.framework_id;
    this.#options = options;
    this.#stream = stream;
    this.#leader = new LeaderWatch(options.master, url, first.subscribed.master_info, this.#closing.signal);
    this.#deposed = this.#leader.deposed;
    this.#deposed.addEventListener("abort", () => stream.close());
    this.#events = this.#deliver(first);
    options.signal?.addEventListener("abort", this.#onAbort);
    if (options.signal?.aborted) this.close();
  }

  [Symbol.asyncIterator](): AsyncIterator<SchedulerEvent, void> {
    return { next: () => this.#events.next() };
  }

  /** Sends any call, once. The master answers before it acts, so outcomes arrive as events. */
  async call(call: Omit<Call, "framework_id" | "subscribe">): Promise<void> {
    const sent = this.#stream.call({ ...call, framework_id: this.frameworkId }, this.#deposed);
    if (call.type === "TEARDOWN") this.#teardown = sent.then(() => this.close()).catch(() => {});
    await sent;
  }

  launch(offer: Offer, tasks: readonly TaskInfo[], filters?: Filters): Promise<void> {
    const operations = [{ type: "LAUNCH", launch: { task_infos: tasks } } as const];
    return this.call({ type: "ACCEPT", accept: { offer_ids: [offer.id], operations, filters } });
  }

  decline(offer: Offer, filters?: Filters): Promise<void> {
    return this.call({ type: "DECLINE", decline: { offer_ids: [offer.id], filters } });
  }

  kill(taskId: string): Promise<void> {
    return this.call({ type: "KILL", kill: { task_id: { value: taskId } } });
  }

  /** Does nothing for an update that needs no acknowledgement. */
  async acknowledge({ agent_id, task_id, uuid }: TaskStatus): Promise<void> {
    if (!agent_id || !uuid?.length) return;
    await this.call({ type: "ACKNOWLEDGE", acknowledge: { agent_id, task_id, uuid } });
  }

  /** Up to 64 KiB of the output of one of this framework's tasks. A stock master gives `undefined`. */
  async readLog(
    { task_id, file = "stdout", offset = 0 }: Pick<LogQuery, "task_id" | "file" | "offset">,
    signal?: AbortSignal,
  ): Promise<(Omit<LogPiece, "data"> & { readonly data: Buffer }) | undefined> {
    if (!(await this.#stream.hasReports(signal))) return undefined;
    const query = { framework_id: this.frameworkId.value, task_id, file, offset: String(offset) };
    const piece = await this.#stream.get<LogPiece>(`holdfast/logs?${new URLSearchParams(query)}`, signal);
    return { ...piece, data: Buffer.from(piece.data, "base64") };
  }

  /** Removes the framework, which stops its tasks, and closes the scheduler. */
  teardown(): Promise<void> {
    return this.call({ type: "TEARDOWN" });
  }

  /** Disconnects. The framework and its tasks live on for its failover timeout. */
  close(): void {
    this.#options.signal?.removeEventListener("abort", this.#onAbort);
    this.#closing.abort();
    this.#stream.close();
  }

  get #isClosed(): boolean {
    return this.#closing.signal.aborted;
  }

  async *#deliver(first: SchedulerEvent): AsyncGenerator<SchedulerEvent, void> {
    try {
      for (
        let event: SchedulerEvent | undefined = first;
        event && !this.#isClosed;
        event = await this.#next()
      ) {
        // Subscribing again after an ERROR would depose the scheduler that took over.
        if (event.type === "ERROR") this.close();
        yield event;
        if (this.#isClosed) return;
        if (this.#options.acknowledge !== false) await this.#acknowledgeEvent(event);
      }
    } finally {
      this.close();
    }
  }

  async #acknowledgeEvent(event: SchedulerEvent): Promise<void> {
    try {
      if (event.type === "UPDATE") await this.acknowledge(event.update.status);
      if (event.type !== "UPDATE_OPERATION_STATUS") return;
      const { agent_id, resource_provider_id, operation_id, uuid } = event.update_operation_status.status;
      if (!operation_id || !uuid) return;
      const acknowledgement = { agent_id, resource_provider_id, operation_id, uuid: uuid.value };
      await this.call({
        type: "ACKNOWLEDGE_OPERATION_STATUS",
        acknowledge_operation_status: acknowledgement,
      });
    } catch (error) {
      // Nothing is lost: an update is sent again until an acknowledgement gets through.
      if (!(error instanceof MasterError)) throw error;
    }
  }

  async #next(): Promise<SchedulerEvent | undefined> {
    try {
      return await this.#stream.read();
    } catch (error) {
      this.#stream.close();
      // A teardown closes the stream, perhaps before its own answer arrives.
      await this.#teardown;
      if (this.#isClosed) return undefined;
      if (!(error instanceof MasterError)) throw error;
      this.#options.onDisconnected?.(error);
      if (this.#options.reconnect === false) throw error;
      return this.#resubscribe();
    }
  }

  async #resubscribe(): Promise<SchedulerEvent | undefined> {
    const framework = { ...this.#options.framework, id: this.frameworkId };
    for (let failures = 0; ; failures++) {
      const { url, deposed } = this.#leader;
      const signal = AbortSignal.any([this.#closing.signal, deposed]);
      try {
        await pauseBeforeRetry(failures, signal);
        const { stream, first } = await connect(url, this.#options, framework, signal);
        this.#stream = stream;
        this.#deposed = deposed;
        return first;
      } catch (error) {
        if (this.#isClosed) return undefined;
        if (deposed.aborted) return this.#resubscribe();
        if (!mayPass(error)) throw error;
      }
    }
  }
}

async function connect(
  url: URL,
  options: SchedulerOptions,
  framework: FrameworkInfo,
  signal: AbortSignal | undefined,
) {
  const stream = await EventStream.open(url, mediaTypeOf(options.format), framework, {
    isElected: isThroughZooKeeper(options.master),
    signal,
    credential: options.credential,
  });
  try {
    return { stream, first: await stream.read() };
  } catch (error) {
    stream.close();
    throw error;
  }
}
