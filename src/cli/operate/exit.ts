import { FatalError } from "../../system/errors.js";

/** Any other failure, such as a bad flag or a refusal by the master, gives 1. */
export const EXIT = {
  notFound: 2,
  noMaster: 3,
  notAllowed: 4,
  notConfirmed: 5,
  timedOut: 6,
  blocked: 7,
} as const;

/** A failure that a script can tell from others by its exit status. */
export class Exit extends FatalError {
  constructor(
    readonly reason: keyof typeof EXIT,
    message: string,
  ) {
    super(message);
  }
}
