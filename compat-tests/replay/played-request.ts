import type { IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { JSON_TYPE, open, PROTOBUF_TYPE, readRecords } from "../support/http.js";
import { channels, decodeOrExplain, type Outputs } from "./outputs.js";
import { decodeBody, encodeBody } from "./protobuf.js";
import { isHeartbeat, type Json, type JsonObject, type RequestLine, type ResponseLine } from "./recording.js";
import type { Variables } from "./variables.js";

const STREAM_ID = "Mesos-Stream-Id";

/** What a recorded response must be compared as. */
export function recordedResponse({ status, headers, body, text }: ResponseLine): JsonObject {
  return responseOutput(status, headers[STREAM_ID], body ?? text);
}

function responseOutput(status: number, streamId: Json | undefined, body: Json | undefined): JsonObject {
  // The body of an error is its text, which each master words for itself.
  const hasBody = status < 400 && body !== undefined && body !== "";
  return { status, ...(streamId !== undefined && { [STREAM_ID]: streamId }), ...(hasBody && { body }) };
}

/** One recorded HTTP request, sent on its own connection. What comes back goes to the outputs. */
export class PlayedRequest {
  #response: IncomingMessage | undefined;
  #abandoned = false;

  constructor(
    readonly line: RequestLine,
    private readonly recorded: ResponseLine | undefined,
    private readonly outputs: Outputs,
  ) {}

  /** Resolves once the response has begun. */
  async send(port: number, variables: Variables): Promise<void> {
    const body = this.#body(variables);
    const headers = Object.fromEntries(
      Object.entries(this.line.headers).map(([name, value]) => [
        name,
        name === "Content-Length" ? String(body?.length ?? 0) : variables.translateText(value),
      ]),
    );
    const path = variables.translateText(this.line.path);
    this.#response = await open(port, { method: this.line.method, path, headers, body });
    void this.#read(this.#response);
  }

  /** Closes the connection. Nothing that happens on it from now on is an output. */
  abandon(): void {
    this.#abandoned = true;
    this.#response?.destroy();
  }

  /** The protobuf package of the API that the request is for. */
  get #package(): string {
    return this.line.path.endsWith("/scheduler") ? "mesos.v1.scheduler" : "mesos.v1.master";
  }

  #body(variables: Variables): Uint8Array | undefined {
    const { body, bytes, text, headers } = this.line;
    if (text !== undefined) return Buffer.from(variables.translateText(text));
    if (body === undefined) return bytes === undefined ? undefined : Buffer.from(bytes, "base64");
    const call = variables.translate(body);
    if (headers["Content-Type"] === PROTOBUF_TYPE) return encodeBody(`${this.#package}.Call`, call);
    return Buffer.from(JSON.stringify(call));
  }

  async #read(response: IncomingMessage): Promise<void> {
    const { statusCode = 0, headers } = response;
    const isStream = this.recorded?.stream && statusCode === 200;
    let channel = channels.response(this.line.id);
    try {
      const body = isStream ? undefined : this.#decode("Response", await buffer(response));
      this.#add(channel, responseOutput(statusCode, headers[STREAM_ID.toLowerCase()], body));
      if (!isStream) return;
      channel = channels.stream(this.line.id);
      for await (const record of readRecords(response)) {
        const event = this.#decode("Event", record);
        if (!isHeartbeat(event)) this.#add(channel, { event });
      }
      this.#add(channel, { event: "closed" });
    } catch (error) {
      this.#add(channel, { event: `broken (${error})` });
    }
  }

  /** By the recorded media type, so that an answer in the other one does not match. */
  #decode(typeName: "Response" | "Event", bytes: Buffer): Json {
    const mediaType = this.recorded?.headers["Content-Type"];
    return decodeOrExplain(() => {
      if (mediaType === PROTOBUF_TYPE) return decodeBody(`${this.#package}.${typeName}`, bytes);
      return mediaType === JSON_TYPE ? JSON.parse(bytes.toString()) : bytes.toString();
    }, bytes);
  }

  #add(channel: string, output: JsonObject): void {
    if (!this.#abandoned) this.outputs.add(channel, output);
  }
}
