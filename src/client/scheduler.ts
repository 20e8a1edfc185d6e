import type { LogPiece, LogQuery } from "../reports/shapes.js";
import {
  type Filters,
  type FrameworkID,
  FrameworkInfo,
  type Offer,
  OperationStatus,
  type TaskInfo,
  TaskStatus,
} from "../wire/generated/mesos.js";
import { Call, Event } from "../wire/generated/scheduler.js";
import { CONNECTION, type ConnectionOptions } from "./connection.js";
import { MasterError } from "./errors.js";
import type { SchedulerEvent } from "./events.js";
import {
  boolean,
  type Checks,
  callback,
  checked,
  formOf,
  type Id,
  isRecord,
  number,
  record,
  signal,
  text,
  type WithIds,
} from "./fields.js";
import { LeaderWatch, locateLeader } from "./leader.js";
import { type Input, readCall, readMessage } from "./messages.js";
import { retryAtLeader } from "./retry.js";
import { storable } from "./stored.js";
import { EventStream } from "./stream.js";

export interface SchedulerOptions extends ConnectionOptions {
  /** Give it a `failover_timeout`, or the master removes the framework as soon as its stream breaks. */
  readonly framework: Input<FrameworkInfo>;
  /** Acknowledge each update when the next event is asked for, so only after it was handled. On unless false. */
  readonly acknowledge?: boolean;
  /** Subscribe again, with the same framework id, when the stream is lost. If false, iterating throws. */
  readonly reconnect?: boolean;
  /** Called when the stream is lost. Offers made before then are void, and SUBSCRIBED marks its return. */
  readonly onDisconnected?: (error: MasterError) => void;
  /** Aborting it closes the scheduler. */
  readonly signal?: AbortSignal;
}

const OPTIONS: Checks<SchedulerOptions> = {
  ...CONNECTION,
  framework: { required: record },
  acknowledge: boolean,
  reconnect: boolean,
  onDisconnected: callback,
  signal,
};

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
  /** What the next subscription says. */
  #framework: FrameworkInfo;
  #stream: EventStream;
  /** Of the stream's master. One that is frozen answers no call, and the events would wait behind that. */
  #deposed: AbortSignal;
  #teardown: Promise<unknown> = Promise.resolve();

  /** Resolves once the master has accepted the framework. It tries once, and throws a `MasterError`. */
  static async subscribe(given: SchedulerOptions): Promise<Scheduler> {
    const options = checked(given, "options", OPTIONS);
    const framework = readMessage(FrameworkInfo, options.framework, "options.framework");
    const { url } = await locateLeader(options.master, options.signal);
    const { stream, first } = await EventStream.open(url, options, framework, options.signal);
    if (first.type === "SUBSCRIBED") return new Scheduler(options, framework, url, stream, first);
    stream.close();
    const reason = first.type === "ERROR" ? first.error.message : `it began with ${first.type}`;
    throw new MasterError(`The master refused the subscription: ${reason}`, 200);
  }

  /** The event that `JSON.stringify` made this text of. */
  static parseEvent(json: string): SchedulerEvent {
    return storable(readMessage(Event, JSON.parse(json), "event")) as SchedulerEvent;
  }

  private constructor(
    options: SchedulerOptions,
    framework: FrameworkInfo,
    url: URL,
    stream: EventStream,
    first: Subscribed,
  ) {
    this.frameworkId = first.subscribed.framework_id;
    this.#options = options;
    this.#framework = framework;
    this.#stream = stream;
    const info = first.subscribed.master_info;
    this.#leader = new LeaderWatch(options.master, { url, info }, this.#closing.signal);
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
  async call(call: Input<Omit<Call, "framework_id" | "subscribe">>): Promise<void> {
    const message = { framework_id: this.frameworkId, ...readCall(Call, call) };
    const sent = this.#stream.call(message, this.#deposed);
    if (message.type === "TEARDOWN") this.#teardown = sent.then(() => this.close()).catch(() => {});
    await sent;
    // Subscribing again with the old settings would undo the update.
    this.#framework = message.update_framework?.framework_info ?? this.#framework;
  }

  launch(
    offer: Input<Offer> | Id,
    tasks: readonly Input<TaskInfo>[],
    filters?: Input<Filters>,
  ): Promise<void> {
    const operations = [{ type: "LAUNCH", launch: { task_infos: tasks } } as const];
    return this.call({ type: "ACCEPT", accept: { offer_ids: [idOf(offer)], operations, filters } });
  }

  decline(offer: Input<Offer> | Id, filters?: Input<Filters>): Promise<void> {
    return this.call({ type: "DECLINE", decline: { offer_ids: [idOf(offer)], filters } });
  }

  kill(taskId: Id): Promise<void> {
    return this.call({ type: "KILL", kill: { task_id: taskId } });
  }

  /** Takes the status of a task or of an operation, and does nothing for one that needs no acknowledgement. */
  async acknowledge(status: Input<TaskStatus | OperationStatus>): Promise<void> {
    if (isRecord(status) && "operation_id" in status) {
      const { agent_id, resource_provider_id, operation_id, uuid } = readMessage(
        OperationStatus,
        status,
        "status",
      );
      if (!operation_id || !uuid) return;
      const acknowledgement = { agent_id, resource_provider_id, operation_id, uuid: uuid.value };
      return this.call({
        type: "ACKNOWLEDGE_OPERATION_STATUS",
        acknowledge_operation_status: acknowledgement,
      });
    }
    const { agent_id, task_id, uuid } = readMessage(TaskStatus, status, "status");
    if (!uuid?.length || !agent_id) return;
    await this.call({ type: "ACKNOWLEDGE", acknowledge: { agent_id, task_id, uuid } });
  }

  /** Up to 64 KiB of the output of one of this framework's tasks. A stock master gives `undefined`. */
  async readLog(
    query: WithIds<Pick<LogQuery, "task_id" | "file" | "offset">>,
    signal?: AbortSignal,
  ): Promise<(Omit<LogPiece, "data"> & { readonly data: Buffer }) | undefined> {
    const {
      task_id,
      file = "stdout",
      offset = 0,
    } = checked(query, "query", { task_id: { required: text }, file: text, offset: number });
    if (!(await this.#stream.hasReports(signal))) return undefined;
    const form = formOf({ framework_id: this.frameworkId.value, task_id, file, offset });
    const piece = await this.#stream.get<LogPiece>(`holdfast/logs?${form}`, signal);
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
      let event: SchedulerEvent | undefined = first;
      while (event && !this.#isClosed) {
        // Subscribing again after an ERROR would depose the scheduler that took over.
        if (event.type === "ERROR") this.close();
        yield event;
        if (this.#isClosed) return;
        if (this.#options.acknowledge !== false) await this.#acknowledgeEvent(event);
        event = await this.#next();
      }
    } finally {
      this.close();
    }
  }

  async #acknowledgeEvent(event: SchedulerEvent): Promise<void> {
    try {
      if (event.type === "UPDATE") await this.acknowledge(event.update.status);
      if (event.type === "UPDATE_OPERATION_STATUS" && event.update_operation_status.status.operation_id)
        await this.acknowledge(event.update_operation_status.status);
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
    const framework = { ...this.#framework, id: this.frameworkId };
    try {
      return await retryAtLeader(this.#leader, this.#closing.signal, async (url, signal, deposed) => {
        const { stream, first } = await EventStream.open(url, this.#options, framework, signal);
        this.#stream = stream;
        this.#deposed = deposed;
        return first;
      });
    } catch (error) {
      if (this.#isClosed) return undefined;
      throw error;
    }
  }
}

function idOf(offer: Input<Offer> | Id): Id {
  return typeof offer === "object" && "id" in offer ? offer.id : offer;
}
