/**
 * Reads every page of a database, as a process of its own. LMDB trusts its file, so a truncated or overwritten
 * one kills the reader with a signal, which the master could not report if it were the reader.
 */
import { openDatabase } from "./database.js";

const database = openDatabase(process.argv[2] ?? "", true);
const { entryCount } = database.getStats() as { entryCount: number };
let found = 0;
for (const _entry of database.getRange()) found++;
process.exitCode = found === entryCount ? 0 : 1;
