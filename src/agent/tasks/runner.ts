import { rm } from "node:fs/promises";
import type { Logger } from "../../log/logger.js";
import { describeError } from "../../system/errors.js";
import type { Run } from "../../wire/generated/checkpoint.js";
import { exitFileOf } from "../checkpoint/store.js";
import { fetchUris } from "../fetch/fetcher.js";
import { Supervisor } from "../process/supervisor.js";
import { readExit, type Wrapper } from "../process/wrapper.js";
import type { TaskHost } from "./host.js";
import type { Job } from "./job.js";
import type { Ending } from "./statuses.js";

/** What Mesos gives a killed task that has no kill policy. */
export const DEFAULT_KILL_GRACE_MS = 3000;

/** The task or executor that a command is run for. */
export interface RunOwner {
  readonly log: Logger;
  /** For the processes that the command leaves behind. */
  readonly leftoverGraceMs: number;
  /** False once it has been stopped. */
  isWanted(): boolean;
  /** Must checkpoint the run. */
  onRun(run: Run): void;
  /** Must stop the owner. */
  onFailure(message: string): void;
  onAlive(): void;
  onGone(ending: Ending): void;
}

/** Takes one job from an empty sandbox, through fetching, to the end of its last process. */
export class Runner {
  private readonly exitFile: string;
  private supervisor: Supervisor | undefined;
  /** The wrapper, until it is told to run the command. */
  private waiting: Wrapper | undefined;

  constructor(
    readonly job: Job,
    private readonly host: TaskHost,
    private readonly owner: RunOwner,
  ) {
    this.exitFile = exitFileOf(host.config.workDir, job.id);
  }

  /** Whether the command may have been started. */
  get isReleased(): boolean {
    return this.supervisor !== undefined && this.waiting === undefined;
  }

  /** Whether the wrapper is done, though the command may have left processes behind. */
  get hasExited(): boolean {
    return this.supervisor !== undefined && readExit(this.exitFile) !== undefined;
  }

  /** Does all but start the command. Gives false if it will never start; the owner then comes to its end. */
  async prepare(): Promise<boolean> {
    const { job, host, owner } = this;
    try {
      await host.volumes.deletionUnder(job.resources);
      const launched = await host.launcher.launch(job, () => owner.isWanted());
      if (launched === undefined || !owner.isWanted()) {
        launched?.wrapper.cancel();
        return false;
      }
      this.waiting = launched.wrapper;
      owner.onRun(launched.run);
      this.supervise(launched.run);
      const uris = job.command?.uris ?? [];
      if (uris.length === 0) return true;
      // The fetcher bears the run's mark, so once the run is on disk any agent can find it and stop it.
      if (!(await host.store.durable())) throw new Error("its checkpoint cannot be written");
      if (owner.isWanted()) await fetchUris(uris, job.id, launched.setting, host.config);
      return owner.isWanted();
    } catch (error) {
      if (owner.isWanted()) owner.onFailure(`Cannot launch the command: ${describeError(error)}`);
      return false;
    }
  }

  /** Starts the prepared command once all that has been saved is durable. */
  release(onStarted: () => void): void {
    this.host.store.afterWrites((isDurable) => {
      if (!isDurable || !this.owner.isWanted()) {
        this.waiting?.cancel();
        return;
      }
      this.waiting?.release();
      this.waiting = undefined;
      onStarted();
    });
  }

  /** Goes on with what an earlier agent recorded. */
  adopt(run: Run | undefined): void {
    if (run === undefined) this.owner.onGone({ kind: "unstarted" });
    else if (run.boot_id === this.host.bootId) this.supervise(run);
    else this.owner.onGone(readExit(this.exitFile) ?? { kind: "rebooted" });
  }

  /** Sends SIGTERM once the decision is on disk, and SIGKILL at `killAtMs`. A fetch gets no grace. */
  terminate(killAtMs: number): void {
    // Also when the checkpoint failed: an agent on a full disk must still be able to stop its tasks.
    this.host.store.afterWrites(() => {
      this.waiting?.cancel();
      this.supervisor?.terminate(this.waiting ? Date.now() : killAtMs);
    });
  }

  /** For when the checkpoints no longer need the exit status. */
  discardExit(): void {
    this.host.store.afterWrites((isDurable) => {
      // One that cannot be removed now is removed at the next start.
      if (isDurable) rm(this.exitFile, { force: true }).catch(() => {});
    });
  }

  private supervise(run: Run): void {
    const { exitFile, owner } = this;
    this.supervisor = new Supervisor({
      ...{ run, exitFile },
      wrapper: this.waiting,
      leftoverGraceMs: owner.leftoverGraceMs,
      watcher: this.host.watcher,
      log: owner.log,
      onAlive: () => this.isReleased && owner.onAlive(),
      onGone: () => owner.onGone(readExit(exitFile) ?? { kind: "unknown" }),
    });
  }
}
