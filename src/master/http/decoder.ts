/** Decodes the bodies of calls. A large one in JSON takes seconds, so those are done in slices, one after another. */
import { asBuffer } from "../../wire/bytes.js";
import { fromJsonInSteps } from "../../wire/codec/json-in-steps.js";
import { bytesToText } from "../../wire/codec/text.js";
import { BusyError } from "../../wire/errors.js";
import { decodeAs, MediaType } from "../../wire/media.js";
import type { MessageType } from "../../wire/schema.js";
import { Pacer } from "../operator/output/pacer.js";

/** Some 10 ms of work. */
const LARGE_BYTES = 256 * 1024;

/** Four of the largest. */
const MAX_WAITING_BYTES = 256 * 1024 * 1024;

let last: Promise<unknown> = Promise.resolve();
let waitingBytes = 0;

/** How many of each connection's calls are waiting. A later one must not overtake them. */
const waitingOn = new WeakMap<object, number>();

export function decodeCall<T>(
  connection: object,
  mediaType: MediaType,
  type: MessageType<T>,
  body: Uint8Array,
): T | Promise<T> {
  const isLarge = mediaType === MediaType.json && body.length > LARGE_BYTES;
  if (!isLarge && !waitingOn.get(connection)) return decodeAs(mediaType, type, body);
  if (waitingBytes + body.length > MAX_WAITING_BYTES)
    return Promise.reject(new BusyError("Too many large calls are waiting to be read. Try again shortly."));

  const count = (sign: number) => {
    waitingBytes += sign * body.length;
    waitingOn.set(connection, (waitingOn.get(connection) ?? 0) + sign);
  };
  count(1);
  const decoded = last.then(() => (isLarge ? inSlices(type, body) : decodeAs(mediaType, type, body)));
  last = decoded.then(
    () => count(-1),
    () => count(-1),
  );
  return decoded;
}

async function inSlices<T>(type: MessageType<T>, body: Uint8Array): Promise<T> {
  let decoded: T | undefined;
  function* steps() {
    decoded = yield* fromJsonInSteps(type, bytesToText(asBuffer(body)));
  }
  await new Pacer().each(steps(), () => {});
  // Whatever is done with it begins a round of the event loop.
  await new Pacer().rest();
  return decoded as T;
}
