import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Transaction } from "lmdb";
import type { Write } from "../cluster/index.js";
import { syncToDisk } from "../system/disk.js";
import { describeError, FatalError, fatal } from "../system/errors.js";
import { StoredRecord } from "../wire/generated/registry.js";
import { type Entry, packBatch, type StoredEntry } from "./batch.js";
import { checkRoom, DATA_FILE, type Probe, probeDatabase } from "./checks.js";
import { Custody, requireUndisputed } from "./custody.js";
import { type Database, entryCountOf, openDatabase, openForScanning } from "./database.js";
import {
  checksumProblem,
  decodeValue,
  FORMAT_KEY,
  FORMAT_VERSION,
  isRecordKey,
  newerFormat,
  packWrites,
  REPLICA_KEY,
} from "./format.js";
import type { LocalRegistry, RegistryContents, Replica } from "./registry.js";
import { Writer } from "./writer.js";

export function registryDirectory(workDir: string): string {
  return join(workDir, "registry");
}

/**
 * Opens the registry in a work directory that the caller has locked, or begins an empty one there.
 * @param onLoss Called if its file is removed or replaced while it is open. Every commit fails from then on.
 * @param probe Of its directory, if one was begun after the lock was taken.
 */
export async function openRegistry(
  workDir: string,
  onLoss = (_error: unknown) => {},
  probe?: Probe,
): Promise<LocalRegistry> {
  const directory = registryDirectory(workDir);
  requireUndisputed(directory);
  let database: Database;
  try {
    // Queued launches are stored whole, with any secrets in their environments.
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    checkRoom(directory);
    await checkReadable(directory, probe);
    database = openDatabase(directory);
  } catch (error) {
    throw error instanceof FatalError ? error : fatal(`Cannot open the registry in ${directory}`, error);
  }
  const registry = new LmdbRegistry(directory, database, new Custody(directory, onLoss));
  try {
    await registry.checkFormat();
  } catch (error) {
    await registry.close();
    throw error;
  }
  return registry;
}

/** Every record as of one moment. It changes nothing, and a master may be running on the directory. */
export async function readRegistry(workDir: string): Promise<RegistryContents> {
  const directory = registryDirectory(workDir);
  let database: Database;
  try {
    if (!(await checkReadable(directory)))
      throw new FatalError(`There is no registry in ${directory}. Check --work_dir.`);
    database = openDatabase(directory, true);
  } catch (error) {
    throw error instanceof FatalError ? error : fatal(`Cannot open the registry in ${directory}`, error);
  }
  const transaction = database.useReadTransaction();
  try {
    checkVersion(directory, database.get(FORMAT_KEY, { transaction })?.toString("latin1"));
    const replica = replicaIn(directory, database.get(REPLICA_KEY, { transaction }));
    return { entries: [...checkedEntries(directory, database, transaction)], replica };
  } finally {
    transaction.done();
    await database.close();
  }
}

export function corruptRegistry(directory: string, how: string): FatalError {
  return new FatalError(
    `The registry in ${directory} is corrupt: ${how}. Restore it from a backup, or move it aside to start ` +
      "empty and adopt the running cluster.",
  );
}

class LmdbRegistry implements LocalRegistry {
  onWrite: LocalRegistry["onWrite"];
  private readonly scanner: Database;
  /** Its start takes a core for a while, so it waits for the first commit, and stays out of recovery's way. */
  private writer: Writer | undefined;

  constructor(
    readonly directory: string,
    private readonly database: Database,
    private readonly custody: Custody,
  ) {
    this.scanner = openForScanning(directory);
  }

  async checkFormat(): Promise<void> {
    const stored = this.database.get(FORMAT_KEY)?.toString("latin1");
    if (stored === undefined && this.database.getKeysCount() === 0) {
      await this.store(packBatch([[FORMAT_KEY, Buffer.from(String(FORMAT_VERSION))]]));
      // A file whose directory entry is lost in a power cut would be taken for an empty registry.
      for (const path of [this.directory, dirname(this.directory)]) await syncToDisk(path);
    } else checkVersion(this.directory, stored);
  }

  *records(): Iterable<[string, StoredRecord]> {
    try {
      this.scanner.resetReadTxn();
      let unread = entryCountOf(this.scanner);
      for (const { key, value } of this.scanner.getRange()) {
        unread--;
        if (isRecordKey(key)) yield [key.toString("latin1"), decodeValue(StoredRecord, key, value)];
      }
      if (unread !== 0) throw new Error(`${DATA_FILE} cannot be read through`);
    } catch (error) {
      throw corruptRegistry(this.directory, describeError(error));
    }
  }

  recordCount(): number {
    return (
      entryCountOf(this.database) -
      [FORMAT_KEY, REPLICA_KEY].filter((key) => this.database.doesExist(key)).length
    );
  }

  commit(writes: readonly Write[]): Promise<void> {
    return this.store(packWrites(writes));
  }

  isEmpty(): boolean {
    return ![...this.database.getKeys({ limit: 3 })].some(isRecordKey);
  }

  has(plainKey: string): boolean {
    return this.database.doesExist(Buffer.from(plainKey));
  }

  replica(): Replica | undefined {
    return replicaIn(this.directory, this.database.get(REPLICA_KEY));
  }

  async write(entries: readonly Entry[], replica: Replica | undefined): Promise<void> {
    await this.store(packBatch([...entries, [REPLICA_KEY, replica && Buffer.from(JSON.stringify(replica))]]));
    await this.onWrite?.(entries);
  }

  async withView<T>(use: (entries: Iterable<StoredEntry>) => T | Promise<T>): Promise<T> {
    const transaction = this.database.useReadTransaction();
    try {
      return await use(checkedEntries(this.directory, this.database, transaction));
    } finally {
      transaction.done();
    }
  }

  sizeBytes(): number {
    return this.custody.sizeBytes();
  }

  async close(): Promise<void> {
    await this.writer?.close();
    await this.custody.close();
    await this.scanner.close();
    await this.database.close();
  }

  private store(batch: Buffer<ArrayBuffer>): Promise<void> {
    return this.custody.guard(() => this.writeThrough(batch));
  }

  private async writeThrough(batch: Buffer<ArrayBuffer>): Promise<void> {
    try {
      this.writer ??= new Writer(this.directory);
      await this.writer.commit(batch);
      this.database.resetReadTxn();
    } catch (error) {
      // LMDB calls a write that only partly fits an I/O error.
      const cause = lackOfRoomIn(this.directory, this.sizeBytes()) ?? error;
      throw fatal(`Cannot write the registry in ${this.directory}`, cause);
    }
  }
}

function checkVersion(directory: string, stored: string | undefined): void {
  if (Number(stored) > FORMAT_VERSION) throw newerFormat(`The registry in ${directory}`, Number(stored));
  if (stored !== String(FORMAT_VERSION)) throw corruptRegistry(directory, "it has no format version");
}

function replicaIn(directory: string, stored: Buffer | undefined): Replica | undefined {
  try {
    return stored && (JSON.parse(stored.toString()) as Replica);
  } catch {
    throw corruptRegistry(directory, "its place in the cluster's log is unreadable");
  }
}

/** A record that has rotted on this disk must not be copied anywhere else. */
function* checkedEntries(
  directory: string,
  database: Database,
  transaction: Transaction,
): Generator<StoredEntry> {
  for (const { key, value } of database.getRange({ transaction })) {
    if (!isRecordKey(key)) continue;
    const problem = checksumProblem(key, value);
    if (problem) throw corruptRegistry(directory, problem);
    yield [key, value];
  }
}

/** Returns whether there is a database at all. */
async function checkReadable(directory: string, probe = probeDatabase(directory)): Promise<boolean> {
  const found = await probe;
  if (found === "damaged") throw corruptRegistry(directory, `${DATA_FILE} cannot be read through`);
  return found === "whole";
}

function lackOfRoomIn(directory: string, sizeBytes: number): unknown {
  try {
    checkRoom(directory, sizeBytes);
    return undefined;
  } catch (error) {
    return error;
  }
}
