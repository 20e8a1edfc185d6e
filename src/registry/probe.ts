/**
 * Reads every page of a database, as a process of its own. LMDB trusts its file, so a truncated or overwritten
 * one kills the reader with a signal, which the master could not report if it were the reader.
 */
import { entryCountOf, loadLmdb, openForTouching, UNREADABLE_STATUS } from "./database.js";

function isWhole(directory: string): boolean {
  const database = openForTouching(directory);
  let found = 0;
  for (const _ of database.getRange()) found++;
  return found === entryCountOf(database);
}

// A library that fails to load says nothing of the database.
loadLmdb();
process.exitCode = UNREADABLE_STATUS;
try {
  if (isWhole(process.argv[2] ?? "")) process.exitCode = 0;
} catch {
  // LMDB noticed the damage itself.
}
