/**
 * Commits batches on a thread of its own, so that the master serves on while the disk syncs. lmdb's asynchronous
 * transactions would need the main thread in the middle of each commit, and print a stack trace when one fails.
 */
import { constants } from "node:os";
import { parentPort, workerData } from "node:worker_threads";
import { unpackBatch } from "./batch.js";
import { openDatabase } from "./database.js";

export interface WriteFailure {
  readonly message: string;
  readonly code: string | undefined;
}

const database = openDatabase(workerData as string);

parentPort?.on("message", (batch: ArrayBuffer | "close") => {
  if (batch === "close") void database.close().then(() => parentPort?.close());
  else parentPort?.postMessage(commit(Buffer.from(batch)));
});

function commit(batch: Buffer): WriteFailure | undefined {
  try {
    // A reader that was killed, such as a backup, keeps its view. No page freed since could ever be used again.
    database.readerCheck();
    database.transactionSync(() => {
      for (const [key, value] of unpackBatch(batch)) {
        if (value) database.putSync(key, value);
        else database.removeSync(key);
      }
    });
    return undefined;
  } catch (error) {
    const { message, code: errno } = error as Error & { code?: number };
    return { message, code: Object.entries(constants.errno).find(([, number]) => number === errno)?.[0] };
  }
}
