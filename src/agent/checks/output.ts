/** What a health check said, for the status that tells of its failure. */

import { execFile } from "node:child_process";
import { closeSync, constants, fchownSync, openSync } from "node:fs";
import { mkdtemp, rm } from "node:fs/promises";
import { Socket } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { promisify } from "node:util";
import { quoteCheckOutput } from "../../log/check-output.js";
import type { User } from "../process/users.js";

/** It is stored with the task, on the agent and on the master. */
const MAX_OUTPUT_BYTES = 1000;

/** The verdict is in by then. Only a body that never ends, or a process that left the check's group, takes this long. */
const MAX_WAIT_MS = 500;

export class Output {
  private kept = Buffer.alloc(0);
  private isCut = false;
  private source: { readonly stream: Readable; readonly closed: Promise<void> } | undefined;

  /** Keeps the end of the stream, where a command says what went wrong. */
  follow(stream: Readable): void {
    const closed = new Promise<void>((resolve) => stream.on("close", resolve).on("error", () => {}));
    this.source = { stream, closed };
    stream.on("data", (chunk: Buffer) => {
      this.isCut ||= this.kept.length + chunk.length > MAX_OUTPUT_BYTES;
      this.kept = Buffer.concat([this.kept, chunk.subarray(-MAX_OUTPUT_BYTES)]).subarray(-MAX_OUTPUT_BYTES);
    });
  }

  /** Reads what is still on its way, and gives it as the end of a sentence, on one line. */
  async finish(): Promise<string> {
    const timer = setTimeout(() => this.discard(), MAX_WAIT_MS);
    await this.source?.closed;
    clearTimeout(timer);
    const text = this.kept
      .toString()
      .replace(/[\s\p{Cc}\p{Bidi_Control}]+/gu, " ")
      .trim();
    return text && quoteCheckOutput(this.isCut ? `...${text}` : text);
  }

  discard(): void {
    this.source?.stream.destroy();
  }

  /**
   * A descriptor for a command to write to, which the caller closes. Node's own pipes are sockets, on which
   * `echo > /dev/stderr` fails, and a file could fill the disk. A check goes on without its output if this fails.
   */
  async openPipe(user: User | undefined): Promise<number | undefined> {
    let directory: string | undefined;
    let writer: number | undefined;
    try {
      directory = await mkdtemp(join(tmpdir(), "holdfast-check-"));
      const path = join(directory, "output");
      await promisify(execFile)("mkfifo", [path]);
      this.follow(
        new Socket({ fd: openSync(path, constants.O_RDONLY | constants.O_NONBLOCK), writable: false }),
      );
      writer = openSync(path, "w");
      // Its user opens it again as /dev/stderr.
      if (user) fchownSync(writer, user.uid, user.gid);
      return writer;
    } catch {
      if (writer !== undefined) closeSync(writer);
      this.discard();
      return undefined;
    } finally {
      if (directory) await rm(directory, { recursive: true, force: true }).catch(() => {});
    }
  }
}
