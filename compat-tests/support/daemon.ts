import { type ChildProcess, spawn } from "node:child_process";
import { fileURLToPath } from "node:url";
import { waitFor } from "./wait.js";

/** The built command line: `npm run build` makes it. */
export const HOLDFAST: readonly string[] = [
  process.execPath,
  fileURLToPath(new URL("../../dist/cli/main.js", import.meta.url)),
];

/** The end of a log explains a failure, and a chatty process must not fill the test's memory. */
const MAX_LOG_CHARACTERS = 200_000;

export type Flags = Readonly<Record<string, string | number | boolean>>;

export function formatFlags(flags: Flags): string[] {
  return Object.entries(flags).map(([name, value]) => `--${name}=${value}`);
}

/** A long-running process that can be killed and started again with the same command line. */
export class Daemon {
  #child: ChildProcess | undefined;
  #exited: Promise<void> = Promise.resolve();
  #log = "";

  constructor(
    readonly name: string,
    private readonly commandLine: readonly string[],
    private readonly isReady: () => Promise<boolean>,
    private readonly variables: Readonly<Record<string, string>> = {},
  ) {}

  /** What all its runs wrote to stdout and stderr. */
  get log(): string {
    return this.#log;
  }

  /** Undefined when it is not running. */
  get pid(): number | undefined {
    return this.#child?.pid;
  }

  async start(): Promise<void> {
    if (this.#child) throw new Error(`${this.name} is already running`);
    const [program = "", ...args] = this.commandLine;
    // The developer's own MESOS_* variables would act as flags.
    const env = Object.fromEntries(
      Object.entries(process.env).filter(([name]) => !name.startsWith("MESOS_")),
    );
    const child = spawn(program, args, {
      env: { ...env, ...this.variables },
      stdio: ["ignore", "pipe", "pipe"],
    });
    this.#child = child;
    for (const output of [child.stdout, child.stderr]) {
      output.setEncoding("utf8").on("data", (text: string) => this.#append(text));
    }
    this.#exited = new Promise((resolve) => {
      const end = (cause: unknown) => {
        this.#append(`[${this.name} ended: ${cause}]\n`);
        this.#child = undefined;
        resolve();
      };
      child.once("error", end).once("exit", (code, signal) => end(signal ?? `status ${code}`));
    });
    await waitFor(`${this.name} to start`, () => {
      if (this.#child !== child) throw new Error(`${this.name} ended while starting:\n${this.#log}`);
      return this.isReady();
    });
  }

  /** `kill -9`, unless another signal is given. Resolves once the process has ended. */
  async kill(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.#child?.kill(signal);
    await this.#exited;
  }

  /** `kill -9`, then a start on the same port and data. */
  async restart(): Promise<void> {
    await this.kill();
    await this.start();
  }

  #append(text: string): void {
    this.#log = (this.#log + text).slice(-MAX_LOG_CHARACTERS);
  }
}
