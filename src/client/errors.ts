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
