import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished } from "vitest";

const PATIENCE_MS = 60_000;
const POLL_MS = 20;

export interface ProgramOptions {
  readonly cwd?: string;
  readonly env?: Readonly<Record<string, string>>;
}

export interface Result {
  /** The exit status, or the signal that ended it. */
  readonly status: number | string;
  readonly stdout: string;
  readonly stderr: string;
}

/** Settings of the developer's shell, or of the npm that runs the tests, which a user's shell would not have. */
const INHERITED_BY_ACCIDENT = /^(MESOS_|LIBPROCESS_|npm_(lifecycle|package|command|config_local_prefix))/;

/** A command in its own process group, as a shell would start it. It is stopped when the test ends. */
export class Program {
  readonly child: ChildProcessWithoutNullStreams;
  /** Resolves once it has exited, and nothing that it started holds its output open. */
  readonly result: Promise<Result>;
  readonly #output = { stdout: [] as Buffer[], stderr: [] as Buffer[] };
  #hasEnded = false;

  constructor([program = "", ...args]: readonly string[], { cwd, env }: ProgramOptions = {}) {
    const inherited = Object.entries(process.env).filter(([name]) => !INHERITED_BY_ACCIDENT.test(name));
    this.child = spawn(program, args, {
      cwd,
      env: { ...Object.fromEntries(inherited), ...env },
      detached: true,
    });
    for (const name of ["stdout", "stderr"] as const) {
      this.child[name].on("data", (chunk: Buffer) => this.#output[name].push(chunk));
    }
    this.result = once(this.child, "close").then(([code, signal]) => {
      this.#hasEnded = true;
      return { status: code ?? signal, stdout: this.stdout, stderr: this.stderr };
    });
    onTestFinished(async () => {
      if (!this.#hasEnded) this.pressCtrlC();
      await this.result;
    });
  }

  get stdoutBytes(): Buffer {
    return Buffer.concat(this.#output.stdout);
  }

  get stdout(): string {
    return this.stdoutBytes.toString();
  }

  get stderr(): string {
    return Buffer.concat(this.#output.stderr).toString();
  }

  /** Waits for `pattern` on either stream, and gives its first group. */
  async says(pattern: RegExp, timeoutMs = PATIENCE_MS): Promise<string> {
    const output = () => this.stdout + this.stderr;
    const deadlineMs = performance.now() + timeoutMs;
    while (!pattern.test(output()) && !this.#hasEnded && performance.now() < deadlineMs) await sleep(POLL_MS);
    expect(output()).toMatch(pattern);
    return pattern.exec(output())?.[1] ?? "";
  }

  /** A terminal signals the whole group. */
  pressCtrlC(): void {
    try {
      if (this.child.pid !== undefined) process.kill(-this.child.pid, "SIGINT");
    } catch {
      // The group has just ended.
    }
  }
}

/** Runs a command to its end, and fails the test with its output unless it succeeds. */
export async function succeed(command: readonly string[], options?: ProgramOptions): Promise<string> {
  const { status, stdout, stderr } = await new Program(command, options).result;
  expect(status, `${command.join(" ")}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** Matches the welcome of `holdfast local`, and captures the master's address. */
export const WELCOME = /running at http:\/\/(\S+) /;

/** A zombie, which only waits for its parent, does not count. */
export async function isRunning(pid: string | number): Promise<boolean> {
  const { stdout } = await new Program(["ps", "-o", "stat=", "-p", String(pid)]).result;
  return /^\s*[^Z\s]/.test(stdout);
}
