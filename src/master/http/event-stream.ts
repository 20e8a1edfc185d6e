import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { encodeAs, type MediaType } from "../../wire/media.js";
import { frameRecord } from "../../wire/recordio.js";
import type { MessageType } from "../../wire/schema.js";
import { writeChunk } from "./chunk.js";
import { SharedRecord, StreamQueue, type StreamQueues } from "./stream-queues.js";

/** From here on, what can wait for the reader should. */
const BEHIND_BYTES = 1024 * 1024;

/** How long a subscriber has to read the end of a stream that the master has closed. */
const DRAIN_TIMEOUT_MS = 10_000;

export interface EventStreamOptions<Event> {
  readonly type: MessageType<Event>;
  readonly mediaType: MediaType;
  readonly headers: OutgoingHttpHeaders;
  readonly queues: StreamQueues;
  /** Its reader has fallen behind, or has caught up again. */
  onPace?(isBehind: boolean): void;
  /** Called once, however the stream ends. `overflowed` is true if that was to keep `queues` within their budget. */
  onClosed(overflowed: boolean): void;
}

/** A RecordIO response. Its head goes out with the first event, so a call can still be refused until then. */
export class EventStream<Event> {
  private heartbeatTimer: NodeJS.Timeout | undefined;
  private overflowed = false;
  private readonly queue: StreamQueue;
  /** While it is not `flowing`, records are queued. */
  private state: "flowing" | "paused" | "draining" = "flowing";
  private isBehind = false;
  private isEnding = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly options: EventStreamOptions<Event>,
  ) {
    this.queue = new StreamQueue(options.queues, () => {
      this.overflowed = true;
      response.destroy();
    });
    const closed = () => {
      clearInterval(this.heartbeatTimer);
      this.queue.clear();
      options.onClosed(this.overflowed);
    };
    if (response.destroyed) setImmediate(closed);
    else response.once("close", closed);
  }

  /** Holds events back while something else writes the start of the stream. */
  pause(): void {
    this.state = "paused";
  }

  resume(): void {
    const { response, queue, options } = this;
    this.state = "flowing";
    while (this.state === "flowing" && !response.destroyed) {
      const record = queue.shift();
      if (!record) break;
      this.write(record);
    }
    if (queue.bytes > 0) return;
    if (this.isEnding) response.end();
    if (this.isBehind) options.onPace?.(false);
    this.isBehind = false;
  }

  send(event: Event): void {
    this.sendRecord(recordOf(this.options.mediaType, this.options.type, event));
  }

  sendRecord(record: SharedRecord): void {
    if (this.response.destroyed || this.isEnding) return;
    if (this.state === "flowing") this.write(record);
    else this.queue.push(record);
    if (this.isBehind || this.queue.bytes < BEHIND_BYTES) return;
    this.isBehind = true;
    this.options.onPace?.(true);
  }

  /** Sends one at once, because line-based readers only see an event when the next begins. */
  startHeartbeats(heartbeat: Event, intervalMs: number): void {
    if (this.response.destroyed) return;
    this.send(heartbeat);
    this.heartbeatTimer ??= setInterval(() => this.send(heartbeat), intervalMs);
  }

  end(): void {
    const { response } = this;
    if (this.state === "paused") {
      response.destroy();
      return;
    }
    const timer = setTimeout(() => response.destroy(), DRAIN_TIMEOUT_MS).unref();
    response.once("close", () => clearTimeout(timer));
    this.isEnding = true;
    if (this.queue.bytes === 0) response.end();
  }

  private write({ bytes }: SharedRecord): void {
    const { response, options } = this;
    if (!response.headersSent) {
      response.writeHead(200, {
        ...options.headers,
        "Content-Type": options.mediaType,
        "Transfer-Encoding": "chunked",
      });
    }
    if (writeChunk(response, bytes)) return;
    this.state = "draining";
    response.once("drain", () => options.queues.inSlice(() => this.resume()));
  }
}

export function recordOf<Event>(mediaType: MediaType, type: MessageType<Event>, event: Event): SharedRecord {
  return new SharedRecord(frameRecord(encodeAs(mediaType, type, event)));
}
