import { Call, Response } from "../wire/generated/master.js";
import { decodeAs, encodeAs, type MediaType } from "../wire/media.js";
import { type Format, masterUrl, mediaTypeOf, readBody, send, understand } from "./http.js";

export interface OperatorOptions {
  /** `host:port` or a URL. */
  readonly master: string;
  /** `json` unless given. */
  readonly format?: Format;
}

/** The master's v1 operator API. It holds no connection that needs closing. */
export class Operator {
  readonly #url: URL;
  readonly #mediaType: MediaType;

  constructor({ master, format }: OperatorOptions) {
    this.#url = new URL("api/v1", masterUrl(master));
    this.#mediaType = mediaTypeOf(format);
  }

  /** Sends any call but SUBSCRIBE, or throws a `MasterError`. A call with no result gives `{}`. */
  async call(
    call: Call & { readonly type: Exclude<Call["type"], "SUBSCRIBE" | undefined> },
  ): Promise<Response> {
    const mediaType = this.#mediaType;
    const headers = { "content-type": mediaType, accept: mediaType };
    const reply = await send(this.#url, { headers, body: encodeAs(mediaType, Call, call) });
    const body = await readBody(reply);
    return body.length === 0 ? {} : understand(reply.url, () => decodeAs(mediaType, Response, body));
  }
}
