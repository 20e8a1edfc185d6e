/** How either client reaches its master. */
import type { Credential } from "../flags/credentials.js";
import { MediaType } from "../wire/media.js";
import { checked, oneOf, string } from "./fields.js";

/** How calls and events are encoded. */
export type Format = "json" | "protobuf";

export interface ConnectionOptions {
  /** `host:port`, a URL, or a `zk://` address. */
  readonly master: string;
  /** For a master that asks for a principal and its secret. */
  readonly credential?: Credential;
  /** `json` unless given. */
  readonly format?: Format;
}

export const CONNECTION = {
  master: { required: string },
  format: oneOf("json", "protobuf"),
  credential: (given: unknown, path: string) =>
    checked(given as Credential, path, { principal: { required: string }, secret: { required: string } }),
};

export function mediaTypeOf({ format = "json" }: ConnectionOptions): MediaType {
  return MediaType[format];
}
