import { existsSync } from "node:fs";
import { join } from "node:path";
import { resolveAddress } from "../flags/address.js";
import type { Logger } from "../log/logger.js";
import { probeDatabase } from "../registry/checks.js";
import { registryDirectory } from "../registry/lmdb-registry.js";
import { lockWorkDir } from "../system/work-dir.js";
import { HOLDFAST_VERSION } from "../version.js";
import type { MasterConfig } from "./flags.js";
import { requireTrust } from "./security/exposure.js";
import { Whitelist } from "./whitelist.js";

export interface RunningMaster {
  /** The `ip:port` that peers should use. */
  readonly address: string;
  /** The port that it listens on. */
  readonly port: number;
  /** Resolves after `stop`. Rejects, after releasing everything, if the master cannot go on. */
  readonly done: Promise<void>;
  /** To be called when the credentials or the ACLs in its configuration have been replaced. */
  rulesChanged(): void;
  /** Stops no task, and removes no framework. */
  stop(): Promise<void>;
}

export async function startMaster(config: MasterConfig, log: Logger): Promise<RunningMaster> {
  /** Undone newest first. */
  const undo: (() => Promise<void>)[] = [];
  let stopping: Promise<void> | undefined;
  let failure: unknown;
  const stopped = new AbortController();
  let finish: () => void = () => {};
  const done = new Promise<void>((resolve, reject) => {
    finish = () => (failure === undefined ? resolve() : reject(failure));
  });
  const stop = (cause?: unknown): Promise<void> => {
    // The registry may prove to be gone only as it is closed.
    failure ??= cause;
    stopped.abort();
    stopping ??= (async () => {
      for (const step of undo.reverse()) await step();
    })().finally(finish);
    return stopping;
  };

  try {
    const location = await resolveAddress(config);
    requireTrust(config, location);
    // Mesos takes "*" for no whitelist.
    const { whitelist: whitelistPath = "*" } = config;
    const whitelist = whitelistPath === "*" ? undefined : await Whitelist.open(whitelistPath);
    undo.push(async () => whitelist?.close());
    const workDir = storingDirectory(config, log);
    if (workDir !== undefined) undo.push((await lockWorkDir(workDir)).release);
    // Another process checks the registry while the rest of this one loads. Opening it reports any failure.
    const probe = workDir === undefined ? undefined : probeDatabase(registryDirectory(workDir));
    probe?.catch(() => {});
    const { serve } = await import("./serve.js");
    const { address, port, rulesChanged } = await serve({
      ...location,
      // In place, so that a reload reaches it.
      config: Object.assign(config, { webuiDir: usableWebui(config, log) }),
      log,
      workDir,
      probe,
      whitelist,
      undo,
      stop,
      stopped: stopped.signal,
    });
    log.info({ version: HOLDFAST_VERSION, node: process.version, address, workDir }, "Master is listening");
    return { address, port, rulesChanged, done, stop: () => stop() };
  } catch (error) {
    // If the registry was lost during recovery, that is the cause.
    await Promise.all([stop(error), done]);
    throw error;
  }
}

/** Nothing if the registry is to be in memory. One that is on disk already may hold removals, so it is never passed over. */
function storingDirectory({ workDir, registry }: MasterConfig, log: Logger): string | undefined {
  if (registry !== "in_memory") return workDir;
  if (workDir === undefined || !existsSync(registryDirectory(workDir))) return undefined;
  log.warn(`--registry=in_memory has no effect while ${registryDirectory(workDir)} holds a registry.`);
  return workDir;
}

/** Images of Mesos name a directory that is not there without Mesos. */
function usableWebui({ webuiDir }: MasterConfig, log: Logger): string | undefined {
  if (webuiDir === undefined || existsSync(join(webuiDir, "index.html"))) return webuiDir;
  log.warn(`--webui_dir has no effect: ${webuiDir} has no index.html. The console is served in its place.`);
  return undefined;
}
