import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import { encodeAs, type MediaType } from "../../wire/media.js";
import { frameRecord } from "../../wire/recordio.js";
import type { MessageType } from "../../wire/schema.js";

/** The answers to a reconciliation of 100,000 tasks come at once, and are about 50 MB of JSON. */
export const MAX_QUEUED_BYTES = 128 * 1024 * 1024;

/** How long a subscriber has to read the end of a stream that the master has closed. */
const DRAIN_TIMEOUT_MS = 10_000;

export interface EventStreamOptions<Event> {
  readonly type: MessageType<Event>;
  readonly mediaType: MediaType;
  readonly headers: OutgoingHttpHeaders;
  /** Called once, however the stream ends. `overflowed` is true if its subscriber fell too far behind. */
  onClosed(overflowed: boolean): void;
}

/** A RecordIO response. Its head goes out with the first event, so a call can still be refused until then. */
export class EventStream<Event> {
  private heartbeatTimer: NodeJS.Timeout | undefined;
  private overflowed = false;

  constructor(
    private readonly response: ServerResponse,
    private readonly options: EventStreamOptions<Event>,
  ) {
    const closed = () => {
      clearInterval(this.heartbeatTimer);
      options.onClosed(this.overflowed);
    };
    if (response.closed) setImmediate(closed);
    else response.once("close", closed);
  }

  /** Each event is one HTTP chunk, which several clients rely on. */
  send(event: Event): void {
    const { response, options } = this;
    if (response.destroyed || response.writableEnded) return;
    if (response.writableLength > MAX_QUEUED_BYTES) {
      this.overflowed = true;
      response.destroy();
      return;
    }
    if (!response.headersSent) {
      response.writeHead(200, {
        ...options.headers,
        "Content-Type": options.mediaType,
        "Transfer-Encoding": "chunked",
      });
    }
    response.write(frameRecord(encodeAs(options.mediaType, options.type, event)));
  }

  /** Sends one at once, because line-based readers only see an event when the next begins. */
  startHeartbeats(heartbeat: Event, intervalMs: number): void {
    if (this.response.destroyed) return;
    this.send(heartbeat);
    this.heartbeatTimer ??= setInterval(() => this.send(heartbeat), intervalMs);
  }

  end(): void {
    const timer = setTimeout(() => this.response.destroy(), DRAIN_TIMEOUT_MS).unref();
    this.response.end(() => clearTimeout(timer));
  }
}
