/** The copy of the log in `--log_dir`. */

import {
  closeSync,
  fstatSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  writeSync,
} from "node:fs";
import { basename, dirname, join } from "node:path";
import type { DestinationStream } from "pino";
import { describeError, fatal } from "../system/errors.js";

const DAY_MS = 86_400_000;

const dayOf = (timeMs: number) => new Date(timeMs).toISOString().slice(0, "YYYY-MM-DD".length);

export function logFileOf(directory: string, name: string): string {
  return join(directory, `holdfast-${name}.log`);
}

/** @param keptDays If above 0, each day's lines are moved to `FILE.YYYY-MM-DD`, and deleted after this many more. */
export function fileSink(file: string, keptDays = 0): DestinationStream {
  let descriptor: number;
  try {
    mkdirSync(dirname(file), { recursive: true });
    descriptor = openSync(file, "a");
  } catch (error) {
    throw fatal(`Cannot write the log ${file} (--log_dir)`, error);
  }
  let day = dayOf(fstatSync(descriptor).mtimeMs);
  const turnDay = () => {
    const ended = day;
    day = dayOf(Date.now());
    if (day <= ended) return;
    renameSync(file, `${file}.${ended}`);
    const old = descriptor;
    descriptor = openSync(file, "a");
    closeSync(old);
    deleteDaysBefore(file, dayOf(Date.now() - keptDays * DAY_MS));
  };
  let isFailing = false;
  return {
    write(record) {
      try {
        if (keptDays > 0) turnDay();
        writeSync(descriptor, record);
        isFailing = false;
      } catch (error) {
        if (!isFailing) console.error(`Dropping log lines meant for ${file}: ${describeError(error)}`);
        isFailing = true;
      }
    },
  };
}

function deleteDaysBefore(file: string, firstKept: string): void {
  for (const name of readdirSync(dirname(file))) {
    const [, stem, day = ""] = /^(.*)\.(\d{4}-\d\d-\d\d)$/.exec(name) ?? [];
    if (stem === basename(file) && day < firstKept) rmSync(join(dirname(file), name));
  }
}
