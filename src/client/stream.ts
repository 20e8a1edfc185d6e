import type { Credential } from "../flags/credentials.js";
import type { FrameworkInfo } from "../wire/generated/mesos.js";
import { Call, Event } from "../wire/generated/scheduler.js";
import { decodeAs, encodeAs, type MediaType } from "../wire/media.js";
import { RecordReader } from "../wire/recordio.js";
import { MasterError } from "./errors.js";
import { isKnownEvent, type SchedulerEvent } from "./events.js";
import { noAnswer, type Reply, type Request, readBody, send, understand } from "./http.js";

/** Mesos's interval, used until SUBSCRIBED names one. */
const DEFAULT_HEARTBEAT_MS = 15_000;

/** As Mesos advises: fewer would drop a subscription to a master that is only busy. */
const MISSED_HEARTBEATS = 5;

/** `setTimeout` fires at once when given more. */
const MAX_TIMER_MS = 2 ** 31 - 1;

/** One subscription's response, and the calls that go with its stream id. */
export class EventStream {
  readonly #reply: Reply;
  readonly #mediaType: MediaType;
  readonly #credential: Credential | undefined;
  readonly #chunks: AsyncIterator<Uint8Array>;
  readonly #reader = new RecordReader();
  #records: Iterator<Uint8Array> = [].values();
  #silenceLimitMs = DEFAULT_HEARTBEAT_MS * MISSED_HEARTBEATS;

  static async open(
    master: URL,
    mediaType: MediaType,
    framework: FrameworkInfo,
    { signal, credential }: Pick<Request, "signal" | "credential">,
  ) {
    const call: Call = {
      type: "SUBSCRIBE",
      framework_id: framework.id,
      subscribe: { framework_info: framework },
    };
    const reply = await send(new URL("api/v1/scheduler", master), {
      headers: { "content-type": mediaType, accept: mediaType },
      body: encodeAs(mediaType, Call, call),
      signal,
      credential,
      isStream: true,
    });
    return new EventStream(reply, mediaType, credential);
  }

  private constructor(reply: Reply, mediaType: MediaType, credential: Credential | undefined) {
    this.#credential = credential;
    this.#reply = reply;
    this.#mediaType = mediaType;
    // A break while nobody is reading is kept by the body, and reported by the next read.
    this.#chunks = reply.body.on("error", () => {})[Symbol.asyncIterator]();
  }

  /** Throws a `MasterError` once the stream has ended, broken or fallen silent. */
  async read(): Promise<SchedulerEvent> {
    const { url } = this.#reply;
    for (;;) {
      const record = this.#records.next();
      if (record.done) {
        const chunk = await this.#readChunk();
        this.#records = understand(url, () => this.#reader.push(chunk)).values();
        continue;
      }
      const event = understand(url, () => decodeAs(this.#mediaType, Event, record.value));
      const heartbeatSeconds = event.subscribed?.heartbeat_interval_seconds ?? 0;
      if (heartbeatSeconds > 0) {
        this.#silenceLimitMs = Math.min(heartbeatSeconds * 1000 * MISSED_HEARTBEATS, MAX_TIMER_MS);
      }
      if (isKnownEvent(event)) return event;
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

  async call(call: Call, signal?: AbortSignal): Promise<void> {
    const headers = {
      "content-type": this.#mediaType,
      "mesos-stream-id": String(this.#reply.headers["mesos-stream-id"]),
    };
    const body = encodeAs(this.#mediaType, Call, call);
    await readBody(await send(this.#reply.url, { headers, body, signal, credential: this.#credential }));
  }

  close(): void {
    this.#reply.body.destroy();
  }
}
