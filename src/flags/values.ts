import { isIP } from "node:net";
import { withoutFileScheme } from "./file.js";
import { parseJsonText } from "./json-text.js";

/** How a flag's text becomes a value. */
export interface ValueType<T> {
  /** Stands for the value in `--help`. */
  readonly placeholder: string;
  /** Throws an `Error` that says what was expected. */
  parse(text: string): T;
  /** The text as it may be shown, for a value with a secret in it. */
  redact?(text: string): string;
  /** Lets the flag be given more than once. */
  merge?(earlier: T, later: T): T;
  /** A switch needs no value, and has a `--no-` form. */
  readonly isSwitch?: boolean;
  /**
   * Which values name a file to read. Unless this is set, `file://` ones do. Mesos also reads JSON from a
   * bare absolute path, and reads nothing for a flag that is itself a path. A `secret` value is always
   * a file's path, and what the file holds is never shown.
   */
  readonly files?: "never" | "also-bare-paths" | "secret";
}

export const text: ValueType<string> = { placeholder: "TEXT", parse: (value) => value };

export const path: ValueType<string> = {
  placeholder: "PATH",
  files: "never",
  parse(value) {
    const location = withoutFileScheme(value);
    if (location === "" || location.includes("\0")) throw new Error("expected a path");
    return location;
  },
};

export const boolean: ValueType<boolean> = {
  placeholder: "BOOLEAN",
  isSwitch: true,
  parse(value) {
    if (value === "true" || value === "1") return true;
    if (value === "false" || value === "0") return false;
    throw new Error("expected true or false");
  },
};

export function integer(min = 0, max = Number.MAX_SAFE_INTEGER): ValueType<number> {
  const range = max === Number.MAX_SAFE_INTEGER ? `of at least ${min}` : `from ${min} to ${max}`;
  return {
    placeholder: "N",
    parse(value) {
      const parsed = /^[+-]?\d+$/.test(value) ? Number(value) : Number.NaN;
      if (!(parsed >= min && parsed <= max)) throw new Error(`expected a whole number ${range}`);
      return parsed;
    },
  };
}

export const port: ValueType<number> = { ...integer(0, 65_535), placeholder: "PORT" };

/** The number that `value` spells in decimal, or NaN. `Number` alone would take "", "0x10" and "Infinity". */
function decimal(value: string): number {
  const parsed = /^\+?(\d+(\.\d*)?|\.\d+)(e[+-]?\d+)?$/i.test(value) ? Number(value) : Number.NaN;
  return Number.isFinite(parsed) ? parsed : Number.NaN;
}

export const number: ValueType<number> = {
  placeholder: "NUMBER",
  parse(value) {
    const parsed = decimal(value);
    if (Number.isNaN(parsed)) throw new Error("expected a number that is not negative, such as 0.5");
    return parsed;
  },
};

/** `50%` gives 0.5. */
export const percentage: ValueType<number> = {
  placeholder: "PERCENT",
  parse(value) {
    const percent = value.endsWith("%") ? decimal(value.slice(0, -1)) : Number.NaN;
    if (!(percent <= 100)) throw new Error("expected a percentage from 0% to 100%");
    return percent / 100;
  },
};

const UNIT_MS: ReadonlyMap<string, number> = new Map([
  ["ns", 1e-6],
  ["us", 1e-3],
  ["ms", 1],
  ["secs", 1000],
  ["mins", 60_000],
  ["hrs", 3_600_000],
  ["days", 86_400_000],
  ["weeks", 604_800_000],
]);

/** Durations travel as signed 64-bit nanoseconds, which is about 292 years. */
const MAX_DURATION_MS = 2 ** 63 / 1e6;

/** `15secs` gives 15000: every duration is in milliseconds. */
export const duration: ValueType<number> = {
  placeholder: "DURATION",
  parse(value) {
    const [, amount = "", unit = ""] = /^([\d.]+)([a-z]+)$/.exec(value) ?? [];
    const durationMs = decimal(amount) * (UNIT_MS.get(unit) ?? Number.NaN);
    if (Number.isNaN(durationMs)) {
      throw new Error(`expected a duration such as 15secs (units: ${[...UNIT_MS.keys()].join(", ")})`);
    }
    if (durationMs >= MAX_DURATION_MS) throw new Error("expected a duration under 292 years");
    return durationMs;
  },
};

/** For the period of a repeating timer, which zero would make spin. */
export const positiveDuration = refine(duration, (ms) => ms >= 1, "expected a duration of at least 1ms");

const BYTE_UNITS = ["B", "KB", "MB", "GB", "TB"];

/** `2KB` gives 2048. */
export const bytes: ValueType<number> = {
  placeholder: "SIZE",
  parse(value) {
    const [, amount, unit = ""] = /^(\d+)([KMGT]?B)$/.exec(value.toUpperCase()) ?? [];
    const size = Number(amount) * 1024 ** BYTE_UNITS.indexOf(unit);
    if (!Number.isSafeInteger(size)) {
      throw new Error(`expected a whole size such as 512MB (units: ${BYTE_UNITS.join(", ")})`);
    }
    return size;
  },
};

export interface Rate {
  readonly permits: number;
  readonly perMs: number;
}

/** `1/10mins`. */
export const rate: ValueType<Rate> = {
  placeholder: "N/DURATION",
  parse(value) {
    const [, permits, period] = /^(\d+)\/(.+)$/.exec(value) ?? [];
    if (permits === undefined || period === undefined) throw new Error("expected a rate such as 1/10mins");
    return { permits: integer(1).parse(permits), perMs: positiveDuration.parse(period) };
  },
};

export const ipAddress: ValueType<string> = {
  placeholder: "IP",
  parse(value) {
    if (isIP(value) !== 4) throw new Error("expected an IPv4 address such as 10.0.0.5");
    return value;
  },
};

export function oneOf<const Choice extends string>(...choices: readonly Choice[]): ValueType<Choice> {
  return {
    placeholder: choices.join("|"),
    parse(value) {
      const choice = choices.find((candidate) => candidate.toLowerCase() === value.toLowerCase());
      if (choice === undefined) throw new Error(`expected one of ${choices.join(", ")}`);
      return choice;
    },
  };
}

/** Items between separators. Blank ones are skipped, and a file may also put one on each line. */
export function listOf<T>(item: ValueType<T>, separator = ","): ValueType<readonly T[]> {
  return {
    placeholder: `${item.placeholder}${separator}...`,
    parse: (value) =>
      value
        .split("\n")
        .flatMap((line) => line.split(separator))
        .map((piece) => piece.trim())
        .filter((piece) => piece !== "")
        .map((piece) => item.parse(piece)),
  };
}

/** JSON, checked and converted by `convert`, which throws an `Error` that names what is wrong. */
export function json<T>(convert: (parsed: unknown) => T): ValueType<T> {
  return {
    placeholder: "JSON",
    files: "also-bare-paths",
    parse: (value) => convert(parseJsonText(value)),
  };
}

/** Narrows a type to the values that pass `accepts`. */
export function refine<T>(
  type: ValueType<T>,
  accepts: (value: T) => boolean,
  expected: string,
): ValueType<T> {
  return {
    ...type,
    parse(value) {
      const parsed = type.parse(value);
      if (!accepts(parsed)) throw new Error(expected);
      return parsed;
    },
  };
}

/** Shown in place of a value that may be a secret. */
export const HIDDEN = "(hidden)";
