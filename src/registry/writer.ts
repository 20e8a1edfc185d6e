import { once } from "node:events";
import { createRequire } from "node:module";
import { Worker } from "node:worker_threads";
import type { WriteFailure } from "./writer-thread.js";

/** The built file of a module that is run by itself. Tests load this module from source, which Node cannot run. */
export function builtModule(name: "probe" | "writer-thread"): string {
  return createRequire(import.meta.url).resolve(`#registry/${name}`);
}

/** A batch is freed only by a collection of the thread's young objects, so those must come often. */
const resourceLimits = { maxYoungGenerationSizeMb: 2 };

/** The main thread's end of the thread that commits. */
export class Writer {
  private readonly worker: Worker;
  private readonly exited: Promise<unknown>;

  constructor(directory: string) {
    this.worker = new Worker(builtModule("writer-thread"), {
      workerData: directory,
      execArgv: [],
      resourceLimits,
    });
    this.exited = once(this.worker, "exit");
    // Reported by the next commit.
    this.exited.catch(() => {});
  }

  /** One at a time. The batch's memory passes to the thread. */
  async commit({ buffer }: Buffer<ArrayBuffer>): Promise<void> {
    if (this.worker.threadId === -1) {
      await this.exited;
      throw new Error("its writer has stopped");
    }
    this.worker.postMessage(buffer, [buffer]);
    const [failure] = (await once(this.worker, "message")) as [WriteFailure | undefined];
    // LMDB has then printed a note of its own, without ending the line.
    if (failure?.message.includes("Attempting to write page")) process.stderr.write("\n");
    if (failure) throw Object.assign(new Error(failure.message), { code: failure.code });
  }

  async close(): Promise<void> {
    this.worker.postMessage("close");
    await this.exited.catch(() => {});
  }
}
