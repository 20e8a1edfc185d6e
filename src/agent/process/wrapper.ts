import { type ChildProcess, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, openSync, readFileSync, writeSync } from "node:fs";
import { unlessItFails } from "../../system/errors.js";
import type { User } from "./users.js";

export interface Command {
  readonly program: string;
  /** What the program sees as its own name. */
  readonly argv0: string;
  readonly args: readonly string[];
  readonly env: ReadonlyMap<string, string>;
}

export interface WrapperOptions {
  readonly command: Command;
  readonly directory: string;
  readonly user: User | undefined;
  readonly stdoutFd: number;
  readonly stderrFd: number;
  readonly exitFile: string;
}

/** A wrapper that waits to be told whether to run its command. */
export interface Wrapper {
  readonly pid: number;
  /** Resolves when the wrapper has ended. */
  readonly exited: Promise<void>;
  release(): void;
  cancel(): void;
}

/** What a wrapper recorded. There is no record if it still runs, or was itself killed. */
export type Exit =
  | { readonly kind: "unstarted" }
  | { readonly kind: "exited"; readonly status: number; readonly atTicks: number | undefined };

/*
 * The wrapper is the command's parent, so it learns the exit status whether or not an agent is running, and
 * writes it to descriptor 3. It runs nothing until it reads a line, which the agent sends once the wrapper's
 * pid is on disk: if the agent dies first, it reads the end of the file instead. The trap lets it outlive a
 * command that signals its own process group.
 */
const script = (exec: string) => `trap : HUP INT QUIT TERM USR1 USR2 ALRM PIPE
read -r holdfast_go || { echo unstarted >&3; exit; }
exec 4>&2 2>/dev/null </dev/null
(${exec} "$@" 2>&4 3>&- 4>&-)
holdfast_status=$?
read -r holdfast_uptime holdfast_idle </proc/uptime
echo "$holdfast_status $holdfast_uptime" >&3`;

/** Written ahead and then overwritten, so that a full disk cannot lose an exit status. */
const EXIT_FILE_PADDING = " ".repeat(32);

/** Linux counts a process's start in hundredths of a second since boot. */
const TICKS_PER_SECOND = 100;

const BASH = ["/bin/bash", "/usr/local/bin/bash"].find((path) => existsSync(path));

/** A plain sh cannot set argv[0], and drops variables whose names it cannot spell, such as `a.b`. */
function shellFor({ program, argv0, args }: Command): [shell: string, args: string[]] {
  if (program === "/bin/sh" || BASH === undefined) {
    return ["/bin/sh", ["-c", script("exec"), "holdfast-task", program, ...args]];
  }
  // -p and --norc keep bash from running files that the task's environment names.
  return [BASH, ["--norc", "-p", "-c", script('exec -a "$0" --'), argv0, program, ...args]];
}

/** Starts a wrapper in a session of its own. */
export async function spawnWrapper(options: WrapperOptions): Promise<Wrapper> {
  const child = spawnShell(options);
  const { pid, stdin } = child;
  if (pid === undefined || !stdin) throw (await once(child, "error"))[0];
  // Writing fails only if the wrapper is dead, which its exit reports.
  stdin.on("error", () => {});
  child.unref();
  return {
    pid,
    exited: new Promise((resolve) => child.once("exit", () => resolve())),
    release: () => stdin.end("\n"),
    cancel: () => stdin.destroy(),
  };
}

function spawnShell(options: WrapperOptions): ChildProcess {
  const { command, directory, user, stdoutFd, stderrFd, exitFile } = options;
  const exitFd = openSync(exitFile, "wx", 0o600);
  try {
    writeSync(exitFd, EXIT_FILE_PADDING, 0);
    return spawn(...shellFor(command), {
      cwd: directory,
      env: Object.fromEntries(command.env),
      detached: true,
      stdio: ["pipe", stdoutFd, stderrFd, exitFd],
      ...user,
    });
  } finally {
    closeSync(exitFd);
  }
}

export function readExit(exitFile: string): Exit | undefined {
  // If it cannot be read, the task is reported as having ended with no known status.
  const record = unlessItFails(() => readFileSync(exitFile, "latin1")) ?? "";
  if (record.startsWith("unstarted\n")) return { kind: "unstarted" };
  const [, status, uptime] = /^(\d+) ([\d.]*)\n/.exec(record) ?? [];
  if (status === undefined) return undefined;
  const atTicks = uptime ? Math.round(Number(uptime) * TICKS_PER_SECOND) : undefined;
  return { kind: "exited", status: Number(status), atTicks };
}
