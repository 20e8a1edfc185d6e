import { MAX_TIMEOUT_MS } from "../system/clock.js";
import { decodeAs, type MediaType } from "../wire/media.js";
import { RecordReader } from "../wire/recordio.js";
import type { MessageType } from "../wire/schema.js";
import { type ConnectionOptions, mediaTypeOf } from "./connection.js";
import { MasterError } from "./errors.js";
import { isKnownEvent, type Typed } from "./events.js";
import { noAnswer, type Reply, send, understand } from "./http.js";
import { isThroughZooKeeper } from "./leader.js";
import { storable } from "./stored.js";

/** Mesos's interval, used until SUBSCRIBED names one. */
const DEFAULT_HEARTBEAT_MS = 15_000;

/** As Mesos advises: fewer would drop a subscription to a master that is only busy. */
const MISSED_HEARTBEATS = 5;

interface Beating {
  readonly type?: string;
  readonly subscribed?: { readonly heartbeat_interval_seconds?: number };
}

/** Sends the SUBSCRIBE in `body`. A stream that breaks before its first event is a failed attempt, after which pauses must grow. */
export async function openStream<Event extends Beating>(
  url: URL,
  connection: ConnectionOptions,
  type: MessageType<Event>,
  { body, signal, maxRecordBytes }: { body: Uint8Array; signal?: AbortSignal; maxRecordBytes?: number },
): Promise<{ records: RecordStream<Event>; first: Typed<Event> }> {
  const { master, credential } = connection;
  const mediaType = mediaTypeOf(connection);
  const headers = { "content-type": mediaType, accept: mediaType };
  const isElected = isThroughZooKeeper(master);
  const reply = await send(url, { headers, body, signal, credential, isStream: true, isElected });
  const records = new RecordStream(reply, mediaType, type, maxRecordBytes);
  try {
    return { records, first: await records.read() };
  } catch (error) {
    records.close();
    throw error;
  }
}

/** The events in a subscription's response, a scheduler's or an operator's. */
export class RecordStream<Event extends Beating> {
  readonly reply: Reply;
  readonly #decode: (record: Uint8Array) => Event;
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #reader: RecordReader;
  #records: Iterator<Uint8Array> = [].values();
  #silenceLimitMs = DEFAULT_HEARTBEAT_MS * MISSED_HEARTBEATS;

  constructor(reply: Reply, mediaType: MediaType, type: MessageType<Event>, maxRecordBytes?: number) {
    this.reply = reply;
    this.#decode = (record) => decodeAs(mediaType, type, record);
    this.#reader = new RecordReader(maxRecordBytes);
    // A break while nobody is reading is kept by the body, and reported by the next read.
    this.#chunks = reply.body.on("error", () => {})[Symbol.asyncIterator]();
  }

  /** Skips what is not known. Throws a `MasterError` once the stream has ended, broken or fallen silent. */
  async read(): Promise<Typed<Event>> {
    const { url } = this.reply;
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
      if (isKnownEvent(event)) return storable(event);
    }
  }

  /** Only time spent waiting counts as silence, so a slow handler is not taken for a lost master. */
  async #readChunk(): Promise<Uint8Array> {
    const { url, body } = this.reply;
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
    this.reply.body.destroy();
  }
}
