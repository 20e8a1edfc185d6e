import { execFileSync } from "node:child_process";
import { closeSync, existsSync, openSync, readdirSync, readFileSync, readlinkSync, readSync } from "node:fs";
import { dirname } from "node:path";
import { errorCode } from "../../system/errors.js";

/** Every process of a task inherits this variable, with the run's id as its value. */
export const RUN_VARIABLE = "HOLDFAST_RUN_ID";

const RUN_IN_ENVIRONMENT = new RegExp(`(?:^|[\\0 ])${RUN_VARIABLE}=([\\w-]+)`);
const SANDBOX_IN_ENVIRONMENT = /(?<=(?:^|\0)MESOS_SANDBOX=)[^\0]+/;
/** `ps` parts variables with spaces, which a path may have too. */
const SANDBOX_IN_PS = /(?<= MESOS_SANDBOX=).+?(?= \S+=|$)/m;
/** A task of `holdfast run` writes to a named pipe beside each file. */
const RUN_IN_OUTPUT_PATH = /\/(?:runs|containers)\/([\w-]+)\/std(?:out|err)(?:\.pipe)?(?: \(deleted\))?$/;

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
  /** Where its sandbox may be: by its environment, and by its output, which follows a directory that is moved. */
  sandboxesOf(pid: number): string[];
  /** What to put before a path to see the file that the process would. */
  rootOf(pid: number): string;
  /** A process that has the file open, or had it open when it was deleted. */
  holderOf(realPath: string): number | undefined;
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
    for (const pid of allPids()) {
      const entry = readStat(pid);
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

  sandboxesOf(pid: number): string[] {
    const environment = ifReadable(() => readFileSync(`/proc/${pid}/environ`, "utf8"));
    const outputs = [1, 2].map((fd) => dirname(fileOf(pid, fd)));
    return [...(SANDBOX_IN_ENVIRONMENT.exec(environment) ?? []), ...outputs];
  }

  rootOf(pid: number): string {
    return `/proc/${pid}/root`;
  }

  holderOf(realPath: string): number | undefined {
    const names = [realPath, `${realPath} (deleted)`];
    const fdsOf = (pid: number) => ifReadable(() => readdirSync(`/proc/${pid}/fd`).join(" ")).split(" ");
    return allPids().find((pid) => fdsOf(pid).some((fd) => fd && names.includes(fileOf(pid, Number(fd)))));
  }
}

const allPids = () => readdirSync("/proc").map(Number).filter(Number.isInteger);

const fileOf = (pid: number, fd: number) => ifReadable(() => readlinkSync(`/proc/${pid}/fd/${fd}`));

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
  const outputOf = (fd: number) => RUN_IN_OUTPUT_PATH.exec(fileOf(pid, fd));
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

  sandboxesOf(pid: number): string[] {
    // Asked about one pid, `ps` fails if that process has just ended.
    const lines = run("ps", ["axeww", "-o", "pid=,command="]).split("\n");
    const line = lines.find((each) => Number.parseInt(each, 10) === pid) ?? "";
    return [...(SANDBOX_IN_PS.exec(Buffer.from(line, "latin1").toString()) ?? [])];
  }

  rootOf(): string {
    return "";
  }

  holderOf(): undefined {
    return undefined;
  }
}

function run(program: string, args: readonly string[]): string {
  const env = { PATH: "/usr/bin:/bin:/usr/sbin:/sbin", LC_ALL: "C", TZ: "UTC" };
  return execFileSync(program, args, { env, encoding: "latin1", maxBuffer: MAX_PS_BYTES });
}
