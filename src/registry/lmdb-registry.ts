import { execFile } from "node:child_process";
import { statSync } from "node:fs";
import { mkdir, open, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import type { Write } from "../cluster/effects.js";
import { describeError, errorCode, FatalError, fatal } from "../system/errors.js";
import type { StoredRecord } from "../wire/generated/registry.js";
import type { Entry } from "./batch.js";
import { type Database, openDatabase } from "./database.js";
import { decodeValue, encodeKey, encodeValue, FORMAT_KEY, FORMAT_VERSION } from "./format.js";
import type { Registry } from "./registry.js";
import { builtModule, Writer } from "./writer.js";

const DATA_FILE = "data.mdb";

/** Enough for LMDB's lock file and first pages. It maps them before it fills them, and dies if it cannot. */
const ROOM_TO_OPEN_BYTES = 64 * 1024;

export function registryDirectory(workDir: string): string {
  return join(workDir, "registry");
}

/** Opens the registry in a work directory that the caller has locked, or begins an empty one there. */
export async function openRegistry(workDir: string): Promise<Registry> {
  const directory = registryDirectory(workDir);
  let database: Database;
  try {
    // Queued launches are stored whole, with any secrets in their environments.
    await mkdir(directory, { recursive: true, mode: 0o700 });
    await checkRoom(directory);
    await checkReadable(directory);
    database = openDatabase(directory);
  } catch (error) {
    throw error instanceof FatalError ? error : fatal(`Cannot open the registry in ${directory}`, error);
  }
  const registry = new LmdbRegistry(directory, database);
  try {
    await registry.checkFormat();
  } catch (error) {
    await registry.close();
    throw error;
  }
  return registry;
}

export function corruptRegistry(directory: string, how: string): FatalError {
  return new FatalError(
    `The registry in ${directory} is corrupt: ${how}. Restore it from a backup, or move it aside to start ` +
      "empty and adopt the running cluster.",
  );
}

class LmdbRegistry implements Registry {
  private readonly writer: Writer;

  constructor(
    private readonly directory: string,
    private readonly database: Database,
  ) {
    this.writer = new Writer(directory);
  }

  async checkFormat(): Promise<void> {
    const stored = this.database.get(FORMAT_KEY)?.toString("latin1");
    if (stored === undefined && this.database.getKeysCount() === 0) {
      await this.write([[FORMAT_KEY, Buffer.from(String(FORMAT_VERSION))]]);
      // A file whose directory entry is lost in a power cut would be taken for an empty registry.
      for (const path of [this.directory, dirname(this.directory)]) await syncDirectory(path);
    } else if (Number(stored) > FORMAT_VERSION) {
      throw new FatalError(
        `The registry in ${this.directory} has format ${stored}, and this release reads up to ${FORMAT_VERSION}. ` +
          "Run the newer release that wrote it.",
      );
    } else if (stored !== String(FORMAT_VERSION))
      throw corruptRegistry(this.directory, "it has no format version");
  }

  load(): StoredRecord[] {
    const records: StoredRecord[] = [];
    this.database.resetReadTxn();
    try {
      for (const { key, value } of this.database.getRange()) {
        if (!FORMAT_KEY.equals(key)) records.push(decodeValue(key, value));
      }
    } catch (error) {
      throw corruptRegistry(this.directory, describeError(error));
    }
    return records;
  }

  commit(writes: readonly Write[]): Promise<void> {
    return this.write(
      writes.map(({ key, record }) => {
        const encodedKey = encodeKey(key);
        return [encodedKey, record && encodeValue(encodedKey, record)];
      }),
    );
  }

  sizeBytes(): number {
    return statSync(join(this.directory, DATA_FILE)).size;
  }

  async close(): Promise<void> {
    await this.writer.close();
    await this.database.close();
  }

  private async write(entries: readonly Entry[]): Promise<void> {
    try {
      await this.writer.commit(entries);
    } catch (error) {
      // LMDB calls a write that only partly fits an I/O error.
      const cause = await checkRoom(this.directory).then(
        () => error,
        (lackOfRoom: unknown) => lackOfRoom,
      );
      throw fatal(`Cannot write the registry in ${this.directory}`, cause);
    }
  }
}

async function checkRoom(directory: string): Promise<void> {
  const path = join(directory, "room");
  const file = await open(path, "w");
  try {
    await file.writeFile(Buffer.alloc(ROOM_TO_OPEN_BYTES));
  } finally {
    await file.close();
    await rm(path, { force: true });
  }
}

async function checkReadable(directory: string): Promise<void> {
  const path = join(directory, DATA_FILE);
  const size = await stat(path).then(
    (stats) => stats.size,
    (error: unknown) => (errorCode(error) === "ENOENT" ? 0 : Promise.reject(error)),
  );
  if (size === 0) return;
  // So that a file which may not be opened is not called corrupt.
  await (await open(path, "r+")).close();
  const probe = builtModule("probe");
  await promisify(execFile)(process.execPath, [probe, directory]).catch((error: unknown) => {
    throw errorCode(error) === undefined
      ? corruptRegistry(directory, `${DATA_FILE} cannot be read through`)
      : error;
  });
}

async function syncDirectory(path: string): Promise<void> {
  const handle = await open(path, "r");
  await handle.sync().finally(() => handle.close());
}
