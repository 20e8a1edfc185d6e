/** The master could not be reached, or refused a request. */
export class MasterError extends Error {
  override readonly name = "MasterError";

  constructor(
    message: string,
    /** The HTTP status of a refusal. Without one, the master may or may not have acted on the request. */
    readonly status?: number,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

export function isRefusal(error: unknown, ...statuses: readonly number[]): boolean {
  return error instanceof MasterError && statuses.some((status) => status === error.status);
}

/** For `catch`: a refusal with one of these statuses gives `undefined`. */
export function tolerate(...statuses: readonly number[]): (error: unknown) => undefined {
  return (error) => {
    if (!isRefusal(error, ...statuses)) throw error;
  };
}
