/**
 * Reads every page of a database, as a process of its own. LMDB trusts its file, so a truncated or overwritten
 * one kills the reader with a signal, which the master could not report if it were the reader.
 */
import { constants } from "node:os";
import { keepDebuggerShut } from "../system/debugger.js";
import { entryCountOf, openForScanning, UNREADABLE_STATUS } from "./database.js";

const SMALLEST_MAPPED_BYTES = 2048;

function isWhole(directory: string): boolean {
  const database = openForScanning(directory, true);
  let found = 0;
  for (const { value } of database.getRange()) {
    // A large value is only mapped, until something reads it.
    if (value.length > SMALLEST_MAPPED_BYTES) Buffer.from(value);
    found++;
  }
  return found === entryCountOf(database);
}

keepDebuggerShut();
process.exitCode = UNREADABLE_STATUS;
try {
  if (isWhole(process.argv[2] ?? "")) process.exitCode = 0;
} catch (error) {
  // Anything else is damage that LMDB noticed itself.
  const { ENOMEM } = constants.errno;
  if ((error as { code?: unknown }).code === ENOMEM) process.exitCode = ENOMEM;
}
