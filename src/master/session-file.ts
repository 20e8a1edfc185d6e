/**
 * A killed master's ZooKeeper session lives on until its timeout, and no other master can lead meanwhile. Whoever next
 * holds its work directory knows that it is dead, and ends that session at once.
 */

import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import type { Logger } from "../log/logger.js";
import { describeError } from "../system/errors.js";
import { Session, type SessionKey, type SessionOptions } from "../zookeeper/session.js";

interface Note extends SessionKey {
  readonly place: string;
}

export class SessionFile {
  private readonly path: string;

  /** @param workDir It is locked. */
  constructor(
    private readonly workDir: string,
    private readonly log: Logger,
  ) {
    this.path = join(workDir, "zookeeper-session.json");
  }

  /** It is not synced, since after a crash of the machine it would not be believed. */
  note({ key }: Session): void {
    try {
      writeFileSync(this.path, JSON.stringify({ ...key, place: this.place() } satisfies Note), {
        mode: 0o600,
      });
    } catch (error) {
      this.log.warn(
        `After a crash, the election will wait for this session to expire: ${describeError(error)}`,
      );
    }
  }

  /** Returns how to stop trying. */
  endPrevious(options: SessionOptions): () => Promise<void> {
    const previous = this.previous();
    if (!previous) return async () => {};
    const session = new Session({ ...options, resumes: previous });
    const close = () => session.close();
    // It fails if the session is over already.
    session.barrier().then(close, close);
    return close;
  }

  private previous(): SessionKey | undefined {
    try {
      const note: Note = JSON.parse(readFileSync(this.path, "utf8"));
      return note.place === this.place() ? note : undefined;
    } catch {
      return undefined;
    }
  }

  /** The lock on a copy of the directory, here or on a cloned machine, says nothing of the master that has the original. */
  private place(): string {
    const { dev, ino } = statSync(this.workDir, { bigint: true });
    return `${readFileSync("/proc/sys/kernel/random/boot_id", "latin1").trim()} ${dev} ${ino}`;
  }
}
