/**
 * Reads every page of a database, as a process of its own. LMDB trusts its file, so a truncated or overwritten
 * one kills the reader with a signal, which the master could not report if it were the reader.
 */
import { openForScanning } from "./database.js";

const SMALLEST_MAPPED_BYTES = 2048;

const database = openForScanning(process.argv[2] ?? "", true);
const { entryCount } = database.getStats() as { entryCount: number };
let found = 0;
for (const { value } of database.getRange()) {
  // A large value is only mapped, until something reads it.
  if (value.length > SMALLEST_MAPPED_BYTES) Buffer.from(value);
  found++;
}
process.exitCode = found === entryCount ? 0 : 1;
