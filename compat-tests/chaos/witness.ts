import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const NEEDS = "Linux and `flock` (the util-linux package)";

/** What `flock` is to exit with on a conflict, as against being stopped with its task. */
const LOCK_TAKEN = "75";

export function canWitness(): boolean {
  return existsSync("/proc/self/cwd") && spawnSync("flock", ["--version"]).status === 0;
}

export interface Start {
  readonly taskId: string;
  readonly pid: number;
  /** The agent and port that it was given. */
  readonly slot: string;
  readonly foundSlotTaken: boolean;
}

/**
 * What the tasks and the kernel say, with no word from the master or the agents. A task first locks a file
 * that stands for its port. Its children inherit the lock, and the kernel frees it with the last of them, so
 * any overlap is seen, however short.
 */
export class Witness {
  readonly #locks: string;
  readonly #ledger: string;

  /** @param dir Holds every agent's work directory. */
  constructor(private readonly dir: string) {
    this.#locks = join(dir, "locks");
    this.#ledger = join(dir, "ledger");
    mkdirSync(this.#locks);
    writeFileSync(this.#ledger, "");
  }

  /** The shell command for a task that is to run `script`. */
  command(taskId: string, slot: string, script: string): string {
    return [
      `exec 9>>'${join(this.#locks, slot)}'`,
      `flock -n -E ${LOCK_TAKEN} 9`,
      `echo "${taskId} $$ ${slot} $?" >>'${this.#ledger}'`,
      script,
    ].join("; ");
  }

  starts(): Start[] {
    const lines = readFileSync(this.#ledger, "utf8").split("\n").slice(0, -1);
    return lines.map((line) => {
      const [taskId = "", pid, slot = "", lockStatus] = line.split(" ");
      return { taskId, pid: Number(pid), slot, foundSlotTaken: lockStatus === LOCK_TAKEN };
    });
  }

  startOf(taskId: string): Start | undefined {
    return this.starts().find((start) => start.taskId === taskId);
  }

  /** Whether the very process that began the task still runs. */
  isRunning({ taskId, pid }: Start): boolean {
    return this.#taskOf(pid) === taskId;
  }

  /** The tasks that have any process. */
  liveTasks(): Set<string> {
    const pids = readdirSync("/proc").filter((entry) => /^\d+$/.test(entry));
    return new Set(pids.flatMap((pid) => this.#taskOf(Number(pid)) ?? []));
  }

  /** A process is known by its working directory, a sandbox. A zombie has none. */
  #taskOf(pid: number): string | undefined {
    try {
      const cwd = readlinkSync(`/proc/${pid}/cwd`);
      return cwd.startsWith(`${this.dir}/`) ? /\/executors\/([^/]+)\/runs\//.exec(cwd)?.[1] : undefined;
    } catch {
      // It has ended, or belongs to another user.
      return undefined;
    }
  }
}
