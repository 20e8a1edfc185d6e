/** What is checked before LMDB is let near a registry's files, since it dies of what it does not expect. */

import { type ExecFileException, execFile } from "node:child_process";
import { closeSync, ftruncateSync, openSync, rmSync, statSync, writeFileSync } from "node:fs";
import { constants } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { noDebuggerFlag } from "../system/debugger.js";
import { errorCode } from "../system/errors.js";
import { UNREADABLE_STATUS } from "./database.js";
import { builtModule } from "./writer.js";

export const DATA_FILE = "data.mdb";

/** How a reader of a damaged file dies. */
const FAULT_SIGNALS = new Set<string | undefined>([
  "SIGBUS",
  "SIGSEGV",
  "SIGABRT",
  "SIGFPE",
  "SIGILL",
  "SIGTRAP",
]);

/** Enough for LMDB's lock file and first pages. It maps them before it fills them, and dies if it cannot. */
const ROOM_TO_OPEN_BYTES = 64 * 1024;

/** Throws the system's reason if a file of this size could not grow. */
export function checkRoom(directory: string, sizeBytes = 0): void {
  const path = join(directory, "room");
  const file = openSync(path, "a");
  try {
    // A hole takes no space, but counts towards a limit on the size of files.
    ftruncateSync(file, sizeBytes);
    writeFileSync(file, Buffer.alloc(ROOM_TO_OPEN_BYTES));
  } finally {
    closeSync(file);
    rmSync(path, { force: true });
  }
}

export type Probe = Promise<"absent" | "whole" | "damaged">;

/** Has another process read the database through. */
export async function probeDatabase(directory: string): Probe {
  const path = join(directory, DATA_FILE);
  if (sizeOf(path) === 0) return "absent";
  // So that a file which may not be opened is not called corrupt.
  closeSync(openSync(path, "r+"));
  // Node would spend longer on those certificates than on the registry.
  const env = { ...process.env, NODE_EXTRA_CA_CERTS: undefined };
  return promisify(execFile)(process.execPath, [noDebuggerFlag(), builtModule("probe"), directory], {
    env,
  }).then(
    () => "whole",
    (error: ExecFileException) => {
      if (error.code === UNREADABLE_STATUS || FAULT_SIGNALS.has(error.signal)) return "damaged";
      if (typeof error.code === "string") throw error;
      if (error.code === constants.errno.ENOMEM)
        throw new Error("there is no room in memory to map it (raise ulimit -v)");
      throw new Error(`the process that checks it ended with ${error.signal ?? `status ${error.code}`}`);
    },
  );
}

function sizeOf(path: string): number {
  try {
    return statSync(path).size;
  } catch (error) {
    if (errorCode(error) === "ENOENT") return 0;
    throw error;
  }
}
