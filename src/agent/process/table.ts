import { execFileSync } from "node:child_process";
import { closeSync, existsSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from "node:fs";
import { errorCode } from "../../system/errors.js";

/** Every process of a task inherits this variable, with the run's id as its value. */
export const RUN_VARIABLE = "HOLDFAST_RUN_ID";

const RUN_IN_ENVIRONMENT = new RegExp(`(?:^|[\\0 ])${RUN_VARIABLE}=([\\w-]+)`);
const RUN_IN_OUTPUT_PATH = /\/(?:runs|containers)\/([\w-]+)\/std(?:out|err)(?: \(deleted\))?$/;

/** A process that can still run. Zombies are never listed. */
export interface LiveProcess {
  readonly pid: number;
  readonly parent: number;
  readonly session: number;
  /** In the source's own unit. With the pid, it names one process of one boot. */
  readonly start: number;
  /** The run that its environment or its output points to. */
  readonly runId?: string;
}

/** The operating system's view of processes. Each method throws rather than give an incomplete answer. */
export interface ProcessSource {
  /** Processes that started before `since` may be listed without their `runId`. */
  list(since: number): LiveProcess[];
  startOf(pid: number): number | undefined;
  bootId(): string;
}

export const identityOf = ({ pid, start }: Pick<LiveProcess, "pid" | "start">) => `${pid}@${start}`;

export function systemProcesses(): ProcessSource {
  return existsSync("/proc/self/stat") ? new ProcFileSystem() : new PsCommand();
}

/** The process has just ended, or is another user's and hidden from us. */
const UNREADABLE = new Set(["ENOENT", "ESRCH", "EACCES", "EPERM"]);

function ifReadable(read: () => string): string {
  try {
    return read();
  } catch (error) {
    if (UNREADABLE.has(errorCode(error) ?? "")) return "";
    throw error;
  }
}

export class ProcFileSystem implements ProcessSource {
  /** Marks are inherited at birth, so each process is examined once. */
  private marks = new Map<string, string | undefined>();

  list(since: number): LiveProcess[] {
    const marks = new Map<string, string | undefined>();
    const processes: LiveProcess[] = [];
    for (const name of readdirSync("/proc")) {
      const entry = /^\d+$/.test(name) ? readStat(Number(name)) : undefined;
      if (entry === undefined) continue;
      const identity = identityOf(entry);
      if (this.marks.has(identity)) marks.set(identity, this.marks.get(identity));
      else if (entry.start >= since) {
        const { runId, isCertain } = readMark(entry.pid);
        if (isCertain) marks.set(identity, runId);
      }
      processes.push({ ...entry, runId: marks.get(identity) });
    }
    this.marks = marks;
    return processes;
  }

  startOf(pid: number): number | undefined {
    return readStat(pid)?.start;
  }

  bootId(): string {
    return ifReadable(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8")).trim();
  }
}

/** Several times a stat line. It is shared because `readFileSync` would allocate 64 KB for each process. */
const statBuffer = Buffer.alloc(4096);

function readStatLine(pid: number): string {
  const fd = openSync(`/proc/${pid}/stat`, "r");
  try {
    return statBuffer.toString("latin1", 0, readSync(fd, statBuffer));
  } finally {
    closeSync(fd);
  }
}

function readStat(pid: number): LiveProcess | undefined {
  const stat = ifReadable(() => readStatLine(pid));
  if (stat === "") return undefined;
  // The name, in parentheses, may hold any character. proc(5) numbers the field after it 3.
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  const field = (number: number) => Number(fields[number - 3]);
  // A process whose first thread has exited shows as a zombie while its other threads run on.
  if ((fields[0] === "Z" || fields[0] === "X") && field(20) <= 1) return undefined;
  return { pid, parent: field(4), session: field(6), start: field(22) };
}

function readMark(pid: number): { runId: string | undefined; isCertain: boolean } {
  const environment = ifReadable(() => readFileSync(`/proc/${pid}/environ`, "latin1"));
  const outputOf = (fd: number) =>
    RUN_IN_OUTPUT_PATH.exec(ifReadable(() => readlinkSync(`/proc/${pid}/fd/${fd}`)));
  const runId = (RUN_IN_ENVIRONMENT.exec(environment) ?? outputOf(1) ?? outputOf(2))?.[1];
  // The environment reads as empty for a moment during an exec.
  return { runId, isCertain: runId !== undefined || environment !== "" };
}

/** Ample for ten thousand processes with their environments. */
const MAX_PS_BYTES = 256 * 1024 * 1024;

/** For systems without /proc. Their `ps` shows no session id, so the process group stands in for it. */
export class PsCommand implements ProcessSource {
  list(): LiveProcess[] {
    const listing = run("ps", ["axeww", "-o", "pid=,ppid=,pgid=,stat=,lstart=,command="]);
    return listing.split("\n").flatMap((line) => {
      const [, pid, parent, group, state = "Z", started, command = ""] =
        /^\s*(\d+)\s+(\d+)\s+(\d+)\s+(\S+)\s+(\w+ \w+ +\d+ [\d:]+ \d+)(.*)/.exec(line) ?? [];
      if (state.startsWith("Z")) return [];
      return {
        pid: Number(pid),
        parent: Number(parent),
        session: Number(group),
        start: Date.parse(`${started} UTC`),
        runId: RUN_IN_ENVIRONMENT.exec(command)?.[1],
      };
    });
  }

  startOf(pid: number): number | undefined {
    return this.list().find((entry) => entry.pid === pid)?.start;
  }

  bootId(): string {
    // macOS has an id. The BSDs have only a boot time, which moves with the clock and so proves nothing.
    return process.platform === "darwin" ? run("sysctl", ["-n", "kern.bootsessionuuid"]).trim() : "";
  }
}

function run(program: string, args: readonly string[]): string {
  const env = { PATH: "/usr/bin:/bin:/usr/sbin:/sbin", LC_ALL: "C", TZ: "UTC" };
  return execFileSync(program, args, { env, encoding: "latin1", maxBuffer: MAX_PS_BYTES });
}
