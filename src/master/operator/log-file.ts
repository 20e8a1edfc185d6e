/** The one file that the master serves: its log, under the name that Mesos gives it. */
import { open } from "node:fs/promises";
import { logFileOf } from "../../log/file.js";
import { describeError } from "../../system/errors.js";
import type { MasterConfig } from "../flags.js";
import { HttpError } from "../http/exchange.js";

export const LOG_NAME = "/master/log";

/** Mesos's limit. A reader asks again from where the answer ends. */
const MAX_READ_BYTES = 64 * 1024;

/** Each name that is served, and its file. */
export function servedFiles({ externalLogFile, logDir }: MasterConfig): Map<string, string> {
  const file = externalLogFile ?? (logDir && logFileOf(logDir, "master"));
  return new Map(file ? [[LOG_NAME, file]] : []);
}

/** A name is only ever looked up, so no path that a caller makes up reaches the file system. */
export function servedFile(config: MasterConfig, name: string): string {
  const files = servedFiles(config);
  const file = files.get(`/${name.split("/").filter(Boolean).join("/")}`);
  if (file !== undefined) return file;
  const cure = files.size > 0 ? "" : ", and only with --log_dir or --external_log_file";
  throw new HttpError(404, `There is no such file. The master serves only ${LOG_NAME}${cure}.`);
}

export async function openServedFile(config: MasterConfig, name: string) {
  const handle = await open(servedFile(config, name), "r").catch((error: NodeJS.ErrnoException) => {
    throw new HttpError(error.code === "ENOENT" ? 404 : 500, `Cannot read the log: ${describeError(error)}`);
  });
  const stats = await handle.stat().catch(() => undefined);
  if (stats?.isFile()) return { handle, size: stats.size };
  await handle.close();
  throw new HttpError(500, "The log is not a regular file. Check --external_log_file.");
}

export async function readServedFile(
  config: MasterConfig,
  name: string,
  offset: number,
  length = MAX_READ_BYTES,
): Promise<{ size: number; data: Buffer }> {
  const { handle, size } = await openServedFile(config, name);
  try {
    const data = Buffer.alloc(Math.max(0, Math.min(length, MAX_READ_BYTES, size - offset)));
    const { bytesRead } = await handle.read(data, 0, data.length, Math.min(offset, size));
    return { size, data: data.subarray(0, bytesRead) };
  } finally {
    await handle.close();
  }
}
