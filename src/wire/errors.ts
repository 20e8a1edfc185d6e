/** Input that cannot be read, or a value that cannot be written. The message is fit to show to its sender. */
export class WireError extends Error {
  override readonly name: string = "WireError";
}

/** Input past a stated size. HTTP answers it with 413. */
export class TooLargeError extends WireError {
  override readonly name = "TooLargeError";
}

/** The input is good, and may be sent again when there is room for it. */
export class BusyError extends WireError {}
