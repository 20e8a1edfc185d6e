import { MAX_TIMEOUT_MS } from "../system/clock.js";
import { decodeAs, type MediaType } from "../wire/media.js";
import { RecordReader } from "../wire/recordio.js";
import type { MessageType } from "../wire/schema.js";
import { MasterError } from "./errors.js";
import { noAnswer, type Reply, understand } from "./http.js";
import { storable } from "./stored.js";

/** Mesos's interval, used until SUBSCRIBED names one. */
const DEFAULT_HEARTBEAT_MS = 15_000;

/** As Mesos advises: fewer would drop a subscription to a master that is only busy. */
const MISSED_HEARTBEATS = 5;

interface Beating {
  readonly subscribed?: { readonly heartbeat_interval_seconds?: number };
}

/** The events in a subscription's response, a scheduler's or an operator's. */
export class RecordStream<Event extends Beating> {
  readonly #reply: Reply;
  readonly #decode: (record: Uint8Array) => Event;
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #reader: RecordReader;
  #records: Iterator<Uint8Array> = [].values();
  #silenceLimitMs = DEFAULT_HEARTBEAT_MS * MISSED_HEARTBEATS;

  constructor(reply: Reply, mediaType: MediaType, type: MessageType<Event>, maxRecordBytes?: number) {
    this.#reply = reply;
    this.#decode = (record) => decodeAs(mediaType, type, record);
    this.#reader = new RecordReader(maxRecordBytes);
    // A break while nobody is reading is kept by the body, and reported by the next read.
    this.#chunks = reply.body.on("error", () => {})[Symbol.asyncIterator]();
  }

  /** Skips what is not known. Throws a `MasterError` once the stream has ended, broken or fallen silent. */
  async read<Known extends Event>(isKnown: (event: Event) => event is Known): Promise<Known> {
    const { url } = this.#reply;
    for (;;) {
      const record = this.#records.next();
      if (record.done) {
        const chunk = await this.#readChunk();
        this.#records = understand(url, () => this.#reader.push(chunk)).values();
        continue;
      }
      const event = understand(url, () => this.#decode(record.value));
      const heartbeatSeconds = event.subscribed?.heartbeat_interval_seconds ?? 0;
      if (heartbeatSeconds > 0) {
        this.#silenceLimitMs = Math.min(heartbeatSeconds * 1000 * MISSED_HEARTBEATS, MAX_TIMEOUT_MS);
      }
      if (isKnown(event)) return storable(event);
    }
  }

  /** Only time spent waiting counts as silence, so a slow handler is not taken for a lost master. */
  async #readChunk(): Promise<Uint8Array> {
    const { url, body } = this.#reply;
    const giveUp = () => body.destroy(new Error(`it missed ${MISSED_HEARTBEATS} heartbeats`));
    const watchdog = setTimeout(giveUp, this.#silenceLimitMs);
    const chunk = await this.#chunks
      .next()
      .catch((error: unknown) => {
        throw noAnswer(url, error);
      })
      .finally(() => clearTimeout(watchdog));
    if (chunk.done) throw new MasterError(`${url.host} closed the event stream`);
    return chunk.value;
  }

  close(): void {
    this.#reply.body.destroy();
  }
}
