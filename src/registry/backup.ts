/** A registry as one file: gzip around a line of JSON and then the records, as `packBatch` lays them out. */

import { createWriteStream, fstatSync } from "node:fs";
import { link, open, readFile, rm } from "node:fs/promises";
import { dirname } from "node:path";
import type { Writable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { promisify } from "node:util";
import { gunzip, gzip } from "node:zlib";
import { syncToDisk } from "../system/disk.js";
import { errorCode, FatalError, fatal } from "../system/errors.js";
import { packBatch, type StoredEntry, unpackBatch } from "./batch.js";
import { FORMAT_VERSION, newerFormat } from "./format.js";
import type { RegistryContents, Replica } from "./registry.js";

interface Header {
  readonly holdfast_registry_format: number;
  readonly replica: Replica | undefined;
}

/** In place of a path: stdout, or stdin. */
export const STANDARD_STREAM = "-";

/** The file appears whole or not at all, and never in place of another. */
export async function writeBackup(path: string, { entries, replica }: RegistryContents): Promise<void> {
  const header: Header = { holdfast_registry_format: FORMAT_VERSION, replica };
  const data = await promisify(gzip)(
    Buffer.concat([Buffer.from(`${JSON.stringify(header)}\n`), packBatch(entries)]),
  );
  if (path === STANDARD_STREAM) return writeToStdout(data);
  const draft = `${path}.${process.pid}.part`;
  try {
    const file = await open(draft, "w", 0o600);
    await file
      .writeFile(data)
      .then(() => file.sync())
      .finally(() => file.close());
    await link(draft, path);
    await syncToDisk(dirname(path));
  } catch (error) {
    if (errorCode(error) === "EEXIST") throw new FatalError(`${path} exists already. Choose another name.`);
    throw fatal(`Cannot write ${path}`, error);
  } finally {
    await rm(draft, { force: true }).catch(() => {});
  }
}

async function writeToStdout(data: Buffer): Promise<void> {
  if (process.stdout.isTTY) throw new FatalError("A backup is not text. Send stdout to a file or a pipe.");
  // For a file, `process.stdout` takes a write that a full disk cut short for a whole one.
  const stream: Writable = fstatSync(process.stdout.fd).isFile()
    ? createWriteStream("", { fd: 1, autoClose: false })
    : process.stdout;
  await new Promise<void>((resolve, reject) => {
    stream.on("error", reject).write(data, (error) => (error ? reject(error) : resolve()));
  }).catch((error: unknown) => Promise.reject(fatal("Cannot write to stdout", error)));
}

export function backupName(path: string): string {
  return `The backup ${path === STANDARD_STREAM ? "on stdin" : path}`;
}

export async function readBackup(path: string): Promise<RegistryContents> {
  const isStdin = path === STANDARD_STREAM;
  const name = isStdin ? "stdin" : path;
  if (isStdin && process.stdin.isTTY)
    throw new FatalError("--from=- reads a backup from a pipe or a file on stdin.");
  const zipped = await (isStdin ? buffer(process.stdin) : readFile(path)).catch((error: unknown) =>
    Promise.reject(fatal(`Cannot read ${name}`, error)),
  );
  try {
    const data = await promisify(gunzip)(zipped);
    const newline = data.indexOf("\n");
    const { holdfast_registry_format: format, replica } = JSON.parse(
      data.toString("utf8", 0, newline),
    ) as Header;
    if (format > FORMAT_VERSION) throw newerFormat(backupName(path), format);
    if (format !== FORMAT_VERSION) throw new Error("it has no format version");
    const entries = Array.from(
      unpackBatch(data.subarray(newline + 1)),
      ([key, value]): StoredEntry => [key, value ?? Buffer.alloc(0)],
    );
    return { entries, replica };
  } catch (cause) {
    if (cause instanceof FatalError) throw cause;
    throw new FatalError(`${name} is not a whole backup made by \`holdfast registry backup\`.`, { cause });
  }
}
