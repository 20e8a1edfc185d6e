/** What the registry's tools do that takes a master's understanding of it. */

import { Cluster, InconsistentRegistryError, RESTORATION, Recovery, writeOf } from "../cluster/index.js";
import { Tally } from "../collections/tally.js";
import { type Entry, type StoredEntry, unpackBatch } from "../registry/batch.js";
import { decodeValue, packWrites } from "../registry/format.js";
import { openRegistry } from "../registry/lmdb-registry.js";
import type { LocalRegistry } from "../registry/registry.js";
import { describeError, FatalError } from "../system/errors.js";
import { lockWorkDir } from "../system/work-dir.js";
import { StoredRecord } from "../wire/generated/registry.js";
import { parseMasterFlags } from "./flags.js";
import { createMasterInfo } from "./master-info.js";

/** @param source Names where the entries came from, to begin a sentence. */
export function decodeRecords(source: string, entries: readonly StoredEntry[]): StoredRecord[] {
  try {
    return entries.map(([key, value]) => decodeValue(StoredRecord, key, value));
  } catch (error) {
    throw new FatalError(`${source} is corrupt: ${describeError(error)}.`);
  }
}

/** A core with default settings, and no loop to act on what it decides. */
export function idleCluster(records: readonly StoredRecord[], nowMs: number): Cluster {
  const { config } = parseMasterFlags(["--work_dir=unused"]);
  return new Cluster(
    Recovery.of(
      { ...config, laneShare: Number.POSITIVE_INFINITY },
      createMasterInfo("0.0.0.0", 0, "", undefined),
      records,
      nowMs,
    ),
  );
}

/** Throws unless a master could start from these records. */
export function checkRecords(source: string, records: readonly StoredRecord[]): void {
  try {
    idleCluster(records, Date.now());
  } catch (error) {
    throw error instanceof InconsistentRegistryError
      ? new FatalError(`${source} is corrupt: ${error.message}.`)
      : error;
  }
}

/** Makes these a single master's registry, in one commit, marked as old knowledge. Nothing is ever overwritten or merged. */
export function fillEmptyRegistry(workDir: string, entries: readonly Entry[]): Promise<void> {
  return withRegistry(workDir, async (registry) => {
    if (!registry.isEmpty() || registry.replica()) throw hasRecords(registry);
    await registry.write([...entries, ...unpackBatch(packWrites([writeOf(RESTORATION, true)]))], undefined);
  });
}

export function hasRecords({ directory }: LocalRegistry): FatalError {
  return new FatalError(
    `The registry in ${directory} has records already. Move it aside, or use another --work_dir.`,
  );
}

/** No master can start on the directory meanwhile. */
export async function withRegistry(
  workDir: string,
  use: (registry: LocalRegistry) => Promise<void>,
): Promise<void> {
  const lock = await lockWorkDir(workDir);
  try {
    const registry = await openRegistry(workDir);
    await use(registry).finally(() => registry.close());
  } finally {
    await lock.release();
  }
}

/** Such as `2 agents, 1 framework`. */
export function countRecords(records: readonly StoredRecord[]): string {
  const kinds = records.flatMap(({ restoration, issuer, history, ...record }) => Object.keys(record));
  const counts = new Tally();
  for (const kind of kinds.sort()) counts.add(kind);
  const parts = Array.from(
    counts,
    ([kind, count]) => `${count} ${kind.replaceAll("_", " ")}${count === 1 ? "" : "s"}`,
  );
  return parts.join(", ") || "no records";
}
