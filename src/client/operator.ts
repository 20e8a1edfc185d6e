import type { Credential } from "../flags/credentials.js";
import { Call, Response } from "../wire/generated/master.js";
import { decodeAs, encodeAs, type MediaType } from "../wire/media.js";
import { type Format, mediaTypeOf, readBody, send, understand } from "./http.js";
import { locateMaster, parseMaster } from "./leader.js";

export interface OperatorOptions {
  /** `host:port`, a URL, or a `zk://` address. */
  readonly master: string;
  /** For a master that asks for a principal and its secret. */
  readonly credential?: Credential;
  /** `json` unless given. */
  readonly format?: Format;
}

/** The master's v1 operator API. It holds no connection that needs closing. */
export class Operator {
  readonly #master: string;
  readonly #mediaType: MediaType;
  readonly #credential: Credential | undefined;

  constructor({ master, format, credential }: OperatorOptions) {
    parseMaster(master);
    this.#master = master;
    this.#mediaType = mediaTypeOf(format);
    this.#credential = credential;
  }

  /** Sends any call but SUBSCRIBE, or throws a `MasterError`. A call with no result gives `{}`. */
  async call(
    call: Call & { readonly type: Exclude<Call["type"], "SUBSCRIBE" | undefined> },
  ): Promise<Response> {
    const mediaType = this.#mediaType;
    const headers = { "content-type": mediaType, accept: mediaType };
    const reply = await send(new URL("api/v1", await locateMaster(this.#master)), {
      headers,
      credential: this.#credential,
      body: encodeAs(mediaType, Call, call),
    });
    const body = await readBody(reply);
    return body.length === 0 ? {} : understand(reply.url, () => decodeAs(mediaType, Response, body));
  }
}
