/** Reading an HTTP request as libprocess does. */

import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { ByteCollector } from "./bytes.js";
import { seats } from "./crowd.js";
import { BusyError, TooLargeError, WireError } from "./errors.js";
import { enqueue, isWaiting } from "./large-inputs.js";

const NO_ROOM = "Too much is arriving from this address at once. Send fewer large requests at a time.";

/** Node joins repeated headers with commas. For Mesos the last one counts, and clients rely on that. */
export function lastHeader(request: IncomingMessage, lowerCaseName: string): string | undefined {
  const { rawHeaders } = request;
  for (let index = rawHeaders.length - 2; index >= 0; index -= 2) {
    const name = rawHeaders[index];
    if (name?.length === lowerCaseName.length && name.toLowerCase() === lowerCaseName)
      return rawHeaders[index + 1];
  }
  return undefined;
}

/**
 * The whole body, unzipped if it says gzip. Rejects with `TooLargeError` as soon as the body is known to pass
 * the limit, zipped or not, and with `WireError` if it is cut short or corrupt.
 */
export function readBody(request: IncomingMessage, limitBytes: number): Promise<Uint8Array> {
  return new Promise((resolve, reject) => {
    collectBody(request, limitBytes, (body) => (body instanceof WireError ? reject(body) : resolve(body)));
  });
}

/** `readBody` without a promise. Calls `onOutcome` exactly once. */
export function collectBody(
  request: IncomingMessage,
  limitBytes: number,
  onOutcome: (outcome: Uint8Array | WireError) => void,
): void {
  const body = new ByteCollector();
  const seat = seats.get(request.socket);
  let isSettled = false;
  const settle = (outcome: Uint8Array | WireError): void => {
    isSettled = true;
    body.take();
    seat?.holds(0);
    onOutcome(outcome);
  };
  // The rest of a refused body is still read and thrown away: most clients only look for an answer afterwards.
  request.on("data", (chunk: Buffer) => {
    if (isSettled) return;
    if (body.length + chunk.length > limitBytes) settle(tooLarge(limitBytes));
    else if (seat?.holds(body.length + chunk.length) === false) settle(new BusyError(NO_ROOM));
    else body.append(chunk);
  });
  request.on("end", () => {
    if (isSettled) return;
    const isZipped = lastHeader(request, "content-encoding")?.toLowerCase() === "gzip";
    const bytes = body.take();
    if (!isZipped && !isWaiting(request.socket)) return settle(bytes);
    isSettled = true;
    enqueue(request.socket, bytes.length, () => (isZipped ? unzip(bytes, limitBytes) : bytes)).then(
      settle,
      settle,
    );
  });
  const onClose = (): void => {
    if (!isSettled) settle(new WireError("The connection closed before the whole body had arrived."));
  };
  request.on("close", onClose);
  if (request.destroyed) onClose();
  else if (Number(lastHeader(request, "content-length")) > limitBytes) settle(tooLarge(limitBytes));
}

async function unzip(zipped: Buffer, limitBytes: number): Promise<Uint8Array | WireError> {
  try {
    return await promisify(gunzip)(zipped, { maxOutputLength: limitBytes });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ERR_BUFFER_TOO_LARGE") return tooLarge(limitBytes);
    return new WireError("The body is not valid gzip. Zip it, or leave out 'Content-Encoding: gzip'.");
  }
}

function tooLarge(limitBytes: number): TooLargeError {
  return new TooLargeError(`The body is larger than the limit of ${limitBytes} bytes. Send less at a time.`);
}
