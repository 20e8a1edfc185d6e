/**
 * Reading a large input takes up to seconds, so those are read in slices, one after another. Whatever comes behind
 * one on its connection waits for it. The queue is the process's, like the event loop that it protects.
 */
import { setImmediate } from "node:timers/promises";
import { asBuffer } from "./bytes.js";
import { fromJsonInSteps } from "./codec/json-in-steps.js";
import { readProtobufInSteps } from "./codec/protobuf-reader.js";
import { bytesToText } from "./codec/text.js";
import { BusyError } from "./errors.js";
import { decodeAs, MediaType } from "./media.js";
import type { MessageType } from "./schema.js";

/** Some 10 ms of work. */
const LARGE_BYTES = 256 * 1024;

/** Four of the largest. */
const MAX_WAITING_BYTES = 256 * 1024 * 1024;

const SLICE_MS = 2;

let last: Promise<unknown> = Promise.resolve();
let waitingBytes = 0;
const waitingOn = new WeakMap<object, number>();

export function isWaiting(connection: object): boolean {
  return waitingBytes > 0 && !!waitingOn.get(connection);
}

/** Rejects with `BusyError` if the queue has no room. */
export function enqueue<T>(connection: object, bytes: number, work: () => T | Promise<T>): Promise<T> {
  if (bytes > 0 && waitingBytes + bytes > MAX_WAITING_BYTES)
    return Promise.reject(new BusyError("Too many large inputs are waiting to be read. Try again shortly."));
  const count = (sign: number) => {
    waitingBytes += sign * (bytes + 1);
    waitingOn.set(connection, (waitingOn.get(connection) ?? 0) + sign);
  };
  count(1);
  const result = last.then(work);
  const done = () => count(-1);
  last = result.then(done, done);
  return result;
}

/** Acts once all that has come on the connection has been read. */
export function afterWaiting(connection: object, act: () => void): void {
  if (isWaiting(connection)) void enqueue(connection, 0, act);
  else act();
}

/**
 * Gives what `use` makes of the input. A promise that has waited long is in V8's old generation, and would keep a
 * decoded input alive until the next full collection. So where thousands may wait, `use` should consume it.
 */
export function decodeInOrder<T, Result>(
  connection: object,
  mediaType: MediaType,
  type: MessageType<T>,
  body: Uint8Array,
  use: (decoded: T) => Result,
): Result | Promise<Result> {
  if (body.length <= LARGE_BYTES) {
    if (!isWaiting(connection)) return use(decodeAs(mediaType, type, body));
    return enqueue(connection, body.length, () => use(decodeAs(mediaType, type, body)));
  }
  return enqueue(connection, body.length, () =>
    inSlices(
      mediaType === MediaType.json
        ? fromJsonInSteps(type, bytesToText(asBuffer(body)))
        : readProtobufInSteps(type, body),
    ).then(use),
  );
}

/** It rests after the last slice too, so that whatever is done with the result begins a round of the event loop. */
async function inSlices<T>(steps: Generator<void, T>): Promise<T> {
  for (;;) {
    const endMs = performance.now() + SLICE_MS;
    let step = steps.next();
    while (!step.done && performance.now() < endMs) step = steps.next();
    await setImmediate();
    if (step.done) return step.value;
  }
}
