import { existsSync } from "node:fs";
import { lstat, readdir, rm, rmdir, statfs } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { describeError } from "../../system/errors.js";
import type { AgentConfig } from "../flags.js";
import type { Frameworks } from "../tasks/frameworks.js";
import type { TaskHost } from "../tasks/host.js";
import { Alarm } from "../time.js";
import { deleteTree } from "./delete.js";

/** The way from the work directory to every sandbox. */
const LAYOUT = ["slaves", "*", "frameworks", "*", "executors", "*", "runs", "*"];

/** Mesos's rule: the fuller the disk, the shorter the stay, down to none when only the headroom is free. */
export function maxAgeMs(
  { gcDelayMs, gcDiskHeadroom }: Pick<AgentConfig, "gcDelayMs" | "gcDiskHeadroom">,
  usedShare: number,
): number {
  return gcDelayMs * Math.max(0, 1 - gcDiskHeadroom - usedShare);
}

/** Deletes the sandboxes of ended runs. It works from the directories alone, so a restart forgets none. */
export class SandboxCollector {
  private readonly alarm = new Alarm();
  private readonly closing = new AbortController();
  private round: Promise<void> | undefined;

  constructor(
    private readonly host: TaskHost,
    private readonly frameworks: Pick<Frameworks, "nameOf" | "liveRuns">,
  ) {}

  start(): void {
    const { config, log } = this.host;
    this.round = this.collect()
      .catch((error: unknown) => log.warn(`Cannot look for old sandboxes: ${describeError(error)}`))
      .then(() => this.alarm.set(Date.now() + config.diskWatchMs, () => this.start()));
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.round;
    this.alarm.clear();
  }

  private async collect(): Promise<void> {
    const { config, log, launcher } = this.host;
    const { signal } = this.closing;
    const { blocks, bfree } = await statfs(config.workDir);
    const usedShare = blocks > 0 ? 1 - bfree / blocks : 0;
    const ageMs = maxAgeMs(config, usedShare);
    const sandboxes = await directoriesAlong(config.workDir, LAYOUT);
    // After the listing, so that it covers every sandbox in it.
    const live = this.frameworks.liveRuns();
    for (const sandbox of sandboxes.filter((path) => !live.has(basename(path)))) {
      if (signal.aborted) return;
      try {
        const endedMs = (await lstat(sandbox)).mtimeMs;
        if (Date.now() - endedMs < ageMs) continue;
        await deleteTree(sandbox, "all", signal);
        this.logDeletion(sandbox, Date.now() - endedMs, usedShare);
        await launcher.betweenLaunches(() => this.pruneAbove(sandbox));
      } catch (error) {
        if (!signal.aborted) log.warn({ sandbox }, `Cannot delete an old sandbox: ${describeError(error)}`);
      }
    }
  }

  private logDeletion(sandbox: string, ageMs: number, usedShare: number): void {
    const { config, log, info } = this.host;
    const [framework = "", , executor] = sandbox
      .split("/")
      .slice(LAYOUT.indexOf("frameworks") + 1 - LAYOUT.length);
    const cause =
      ageMs >= config.gcDelayMs
        ? "it is older than --gc_delay"
        : `the disk is ${Math.round(usedShare * 100)}% full, which with --gc_disk_headroom shortens --gc_delay`;
    const name = this.frameworks.nameOf(framework);
    const fields = { executor, framework, name, hostname: info().hostname, sandbox };
    log.info({ ...fields, ageSeconds: Math.round(ageMs / 1000) }, `Sandbox deleted: ${cause}`);
  }

  /** Removes the link to a deleted sandbox, and the directories that it leaves empty. */
  private async pruneAbove(sandbox: string): Promise<void> {
    const latest = join(dirname(sandbox), "latest");
    if (!existsSync(latest)) await rm(latest, { force: true });
    for (let path = dirname(sandbox); path !== this.host.config.workDir; path = dirname(path)) {
      const isRemoved = await rmdir(path).then(
        () => true,
        () => false,
      );
      if (!isRemoved) return;
    }
  }
}

/** Real directories only: a link at any level is passed over. */
async function directoriesAlong(root: string, [step, ...rest]: readonly string[]): Promise<string[]> {
  if (step === undefined) return [root];
  const found: string[][] = [];
  for (const entry of await readdir(root, { withFileTypes: true }).catch(() => [])) {
    const isOnTheWay = entry.isDirectory() && (step === "*" || step === entry.name);
    if (isOnTheWay) found.push(await directoriesAlong(join(root, entry.name), rest));
  }
  return found.flat();
}
