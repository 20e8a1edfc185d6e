/** A failure that the user can cure. Its message is the one line printed before the process exits with 1. */
export class FatalError extends Error {
  override readonly name: string = "FatalError";
}

const CAUSES: ReadonlyMap<string, string> = new Map([
  ["EACCES", "permission denied"],
  ["EADDRINUSE", "the port is already in use"],
  ["EADDRNOTAVAIL", "this machine has no such address"],
  ["EAI_AGAIN", "the name service did not answer"],
  ["ECONNREFUSED", "nothing is listening there"],
  ["ECONNRESET", "the connection was reset"],
  ["EDQUOT", "the disk quota is used up"],
  ["EEXIST", "a file is in the way"],
  ["EFBIG", "the file has reached its size limit"],
  ["EHOSTUNREACH", "the host is unreachable"],
  ["EIO", "the disk reported an I/O error"],
  ["EISDIR", "it is a directory"],
  ["ELOOP", "its symbolic links form a loop"],
  ["EMFILE", "too many open files (raise ulimit -n)"],
  ["ENAMETOOLONG", "the name is too long"],
  ["ENETUNREACH", "the network is unreachable"],
  ["ENOENT", "no such file or directory"],
  ["ENOSPC", "the disk is full"],
  ["ENOTDIR", "part of the path is not a directory"],
  ["ENOTFOUND", "the host name does not resolve"],
  ["EPERM", "the operation is not permitted"],
  ["EROFS", "the file system is read-only"],
  ["ETIMEDOUT", "it timed out"],
]);

/** The `code` that Node puts on a system error, such as `ENOENT`. */
export function errorCode(error: unknown): string | undefined {
  return error instanceof Error && "code" in error && typeof error.code === "string" ? error.code : undefined;
}

/** The cause of any thrown value, worded to follow a colon: `Cannot write /x: the disk is full`. */
export function describeError(error: unknown): string {
  if (!(error instanceof Error)) return String(error);
  return CAUSES.get(errorCode(error) ?? "") ?? (error.message || error.name);
}

/** `fatal("Cannot write /x", error)` reads `Cannot write /x: the disk is full`. */
export function fatal(failedAction: string, cause: unknown): FatalError {
  return new FatalError(`${failedAction}: ${describeError(cause)}`, { cause });
}

/** For a step whose failure does no harm, whatever the cause. */
export function unlessItFails<T>(step: () => T): T | undefined {
  try {
    return step();
  } catch {
    return undefined;
  }
}
