import type { Credential } from "../flags/credentials.js";
import type { FrameworkInfo } from "../wire/generated/mesos.js";
import { Call, Event } from "../wire/generated/scheduler.js";
import type { MediaType } from "../wire/media.js";
import { MasterError } from "./errors.js";
import { isKnownEvent, type SchedulerEvent } from "./events.js";
import { getJson, type Reply, type Request, readBody, send } from "./http.js";
import { encodeCall } from "./messages.js";
import { RecordStream } from "./records.js";

/** One subscription's response, and the calls that go with its stream id. */
export class EventStream {
  readonly #reply: Reply;
  readonly #mediaType: MediaType;
  readonly #credential: Credential | undefined;
  readonly #events: RecordStream<Event>;
  #hasReports: boolean | undefined;

  static async open(
    master: URL,
    mediaType: MediaType,
    framework: FrameworkInfo,
    { signal, credential, isElected }: Pick<Request, "signal" | "credential" | "isElected">,
  ) {
    const call: Call = {
      type: "SUBSCRIBE",
      framework_id: framework.id,
      subscribe: { framework_info: framework },
    };
    const reply = await send(new URL("api/v1/scheduler", master), {
      headers: { "content-type": mediaType, accept: mediaType },
      body: encodeCall(mediaType, Call, call),
      signal,
      credential,
      isStream: true,
      isElected,
    });
    return new EventStream(reply, mediaType, credential);
  }

  private constructor(reply: Reply, mediaType: MediaType, credential: Credential | undefined) {
    this.#credential = credential;
    this.#reply = reply;
    this.#mediaType = mediaType;
    this.#events = new RecordStream(reply, mediaType, Event);
  }

  /** Throws a `MasterError` once the stream has ended, broken or fallen silent. */
  read(): Promise<SchedulerEvent> {
    return this.#events.read(isKnownEvent);
  }

  async call(call: Call, signal?: AbortSignal): Promise<void> {
    const headers = {
      "content-type": this.#mediaType,
      "mesos-stream-id": String(this.#reply.headers["mesos-stream-id"]),
    };
    const body = encodeCall(this.#mediaType, Call, call);
    await readBody(await send(this.#reply.url, { headers, body, signal, credential: this.#credential }));
  }

  /** Reads a JSON endpoint of this stream's master, as its framework. */
  get<T>(path: string, signal?: AbortSignal): Promise<T> {
    const headers = { "mesos-stream-id": String(this.#reply.headers["mesos-stream-id"]) };
    const url = new URL(`../../${path}`, this.#reply.url);
    return getJson(url, { headers, signal, credential: this.#credential });
  }

  /** A stock master has none of Holdfast's reports. */
  async hasReports(signal?: AbortSignal): Promise<boolean> {
    try {
      this.#hasReports ??= "holdfast_version" in Object(await this.get("version", signal));
    } catch (error) {
      // A stock standby redirects to /master/api/v1/scheduler, and there is no /master/version.
      if (!(error instanceof MasterError) || error.status !== 404) throw error;
      this.#hasReports = false;
    }
    return this.#hasReports;
  }

  close(): void {
    this.#events.close();
  }
}
