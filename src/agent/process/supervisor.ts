import type { Logger } from "../../log/logger.js";
import { errorCode } from "../../system/errors.js";
import type { Run } from "../../wire/generated/checkpoint.js";
import { identityOf, type LiveProcess } from "./table.js";
import { ProcessTree, type Snapshot } from "./tree.js";
import { IDLE_SCAN_MS, type ProcessWatcher, type Watched } from "./watcher.js";
import { readExit, type Wrapper } from "./wrapper.js";

/** A listing is not atomic: a process that forks and exits during one can hide its child from it. */
const EMPTY_SCANS_FOR_GONE = 2;

/** Most processes obey a signal at once, so looks start this close together and then spread out. */
const FIRST_RECHECK_MS = 10;

/** One or two rounds freeze any tree, unless it forks from a process that the agent may not signal. */
const MAX_FREEZE_ROUNDS = 5;

/** SIGKILL normally takes milliseconds. Past this, an operator should hear why the task has not ended. */
const STUCK_AFTER_MS = 10_000;

export interface SupervisorOptions {
  readonly run: Run;
  /** Absent for a run that an earlier agent started. */
  readonly wrapper?: Wrapper;
  readonly exitFile: string;
  /** The grace period of processes that outlive the command. */
  readonly leftoverGraceMs: number;
  readonly watcher: ProcessWatcher;
  readonly log: Logger;
  /** Called at each sight of the command's processes. */
  onAlive(): void;
  /** Called once, when no process is left. */
  onGone(): void;
}

/** Watches the processes of one run until all are gone, and ends them when asked or when its command exits. */
export class Supervisor implements Watched {
  readonly since: number;
  private readonly tree: ProcessTree;
  private killAtMs: number | undefined;
  private lastSignal: "SIGTERM" | "SIGKILL" | undefined;
  private readonly frozen = new Set<string>();
  private freezeRounds = 0;
  private recheckMs = FIRST_RECHECK_MS;
  private emptyScans = 0;
  private hasWarned = false;

  constructor(private readonly options: SupervisorOptions) {
    const { run, wrapper, exitFile, watcher } = options;
    const exit = wrapper ? undefined : readExit(exitFile);
    const recordedEnd = exit?.kind === "exited" ? exit.atTicks : undefined;
    this.since = run.process_start;
    this.tree = new ProcessTree(run, wrapper ? Number.POSITIVE_INFINITY : recordedEnd);
    watcher.add(this);
    if (wrapper) void wrapper.exited.then(() => watcher.scanWithin(0));
    else watcher.scanWithin(0);
  }

  /** Sends SIGTERM now and SIGKILL at `killAtMs`. Another call can only bring that time forward. */
  terminate(killAtMs: number): void {
    this.killAtMs = Math.min(killAtMs, this.killAtMs ?? killAtMs);
    this.options.watcher.scanWithin(0);
  }

  inspect(snapshot: Snapshot): number {
    const members = this.tree.update(snapshot);
    this.emptyScans = members.length === 0 ? this.emptyScans + 1 : 0;
    if (members.length === 0) return this.confirmGone();

    // The wrapper is spared, to record the exit status. It ends by itself after the command.
    const targets = members.filter((member) => !this.tree.isWrapper(member));
    if (targets.length > 0) this.options.onAlive();
    if (targets.length === members.length) this.killAtMs ??= Date.now() + this.options.leftoverGraceMs;
    return this.killAtMs === undefined
      ? IDLE_SCAN_MS
      : this.press(members, targets, this.killAtMs - Date.now());
  }

  /** Takes the next step in ending the run, and returns the time until the one after. */
  private press(
    members: readonly LiveProcess[],
    targets: readonly LiveProcess[],
    untilKillMs: number,
  ): number {
    // SIGTERM goes out only once: what the task starts in order to clean up must be left to run.
    if (this.lastSignal === undefined && targets.length > 0) {
      if (!this.freeze(targets)) return 0;
      this.escalate("SIGTERM", targets);
    }
    if (untilKillMs <= 0 && targets.length > 0) this.escalate("SIGKILL", targets);
    // A stopped process acts on SIGTERM, and a stopped wrapper ends, only once it is continued.
    signal(members, "SIGCONT");
    this.recheckMs = Math.min(this.recheckMs * 1.5, IDLE_SCAN_MS);
    if (this.recheckMs === IDLE_SCAN_MS && -untilKillMs > STUCK_AFTER_MS) this.warnOnce(members);
    return untilKillMs > 0 ? Math.min(this.recheckMs, untilKillMs) : this.recheckMs;
  }

  /** Stops processes until a scan shows no new one, so that none is born between the scan and SIGTERM. */
  private freeze(targets: readonly LiveProcess[]): boolean {
    const moving = targets.filter((target) => !this.frozen.has(identityOf(target)));
    if (moving.length === 0 || ++this.freezeRounds > MAX_FREEZE_ROUNDS) return true;
    signal(moving, "SIGSTOP");
    for (const target of moving) this.frozen.add(identityOf(target));
    return false;
  }

  private confirmGone(): number {
    if (this.emptyScans < EMPTY_SCANS_FOR_GONE) return 0;
    this.options.watcher.delete(this);
    this.options.onGone();
    return IDLE_SCAN_MS;
  }

  private escalate(name: "SIGTERM" | "SIGKILL", targets: readonly LiveProcess[]): void {
    if (this.lastSignal !== name) this.recheckMs = FIRST_RECHECK_MS;
    this.lastSignal = name;
    signal(targets, name);
  }

  private warnOnce(members: readonly LiveProcess[]): void {
    if (this.hasWarned) return;
    this.hasWarned = true;
    const pids = members.map(({ pid }) => pid);
    this.options.log.warn({ pids }, "Processes outlive SIGKILL; the task keeps its resources until they end");
  }
}

function signal(targets: readonly LiveProcess[], name: NodeJS.Signals): void {
  for (const { pid } of targets) {
    try {
      process.kill(pid, name);
    } catch (error) {
      // It has just ended, or became another user's. The next scan shows which.
      if (errorCode(error) !== "ESRCH" && errorCode(error) !== "EPERM") throw error;
    }
  }
}
