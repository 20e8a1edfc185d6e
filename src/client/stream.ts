import type { FrameworkInfo } from "../wire/generated/mesos.js";
import { Call, Event } from "../wire/generated/scheduler.js";
import { type ConnectionOptions, mediaTypeOf } from "./connection.js";
import { tolerate } from "./errors.js";
import type { SchedulerEvent } from "./events.js";
import { exchange, getJson } from "./http.js";
import { encodeCall } from "./messages.js";
import { openStream, type RecordStream } from "./records.js";

/** One subscription's response, and the calls that go with its stream id. */
export class EventStream {
  readonly #records: RecordStream<Event>;
  readonly #connection: ConnectionOptions;
  #hasReports: boolean | undefined;

  static async open(
    master: URL,
    connection: ConnectionOptions,
    framework: FrameworkInfo,
    signal?: AbortSignal,
  ) {
    const call: Call = {
      type: "SUBSCRIBE",
      framework_id: framework.id,
      subscribe: { framework_info: framework },
    };
    const body = encodeCall(mediaTypeOf(connection), Call, call);
    const url = new URL("api/v1/scheduler", master);
    const { records, first } = await openStream(url, connection, Event, { body, signal });
    return { stream: new EventStream(records, connection), first };
  }

  private constructor(records: RecordStream<Event>, connection: ConnectionOptions) {
    this.#records = records;
    this.#connection = connection;
  }

  /** Throws a `MasterError` once the stream has ended, broken or fallen silent. */
  read(): Promise<SchedulerEvent> {
    return this.#records.read();
  }

  async call(call: Call, signal?: AbortSignal): Promise<void> {
    const mediaType = mediaTypeOf(this.#connection);
    const headers = { "content-type": mediaType, "mesos-stream-id": this.#id };
    const body = encodeCall(mediaType, Call, call);
    await exchange(this.#records.reply.url, {
      headers,
      body,
      signal,
      credential: this.#connection.credential,
    });
  }

  /** Reads a JSON endpoint of this stream's master, as its framework. */
  get<T>(path: string, signal?: AbortSignal): Promise<T> {
    const url = new URL(`../../${path}`, this.#records.reply.url);
    const headers = { "mesos-stream-id": this.#id };
    return getJson(url, { headers, signal, credential: this.#connection.credential });
  }

  /** A stock master has none of Holdfast's reports. */
  async hasReports(signal?: AbortSignal): Promise<boolean> {
    // A stock standby redirects to /master/api/v1/scheduler, and there is no /master/version.
    this.#hasReports ??= "holdfast_version" in Object(await this.get("version", signal).catch(tolerate(404)));
    return this.#hasReports;
  }

  close(): void {
    this.#records.close();
  }

  get #id(): string {
    return String(this.#records.reply.headers["mesos-stream-id"]);
  }
}
