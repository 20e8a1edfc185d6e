import { type DestinationStream, type Logger, pino } from "pino";
import { fileSink, logFileOf } from "./file.js";
import type { LogConfig } from "./flags.js";
import { readableLine } from "./readable.js";
import { type Fields, Repeats } from "./repeats.js";

export type { Logger };

export const LEVELS = { DEBUG: "debug", INFO: "info", WARNING: "warn", ERROR: "error" } as const;

/** Lines are dropped while stderr's reader is this far behind, so that a stuck one cannot fill memory. */
const MAX_UNREAD_BYTES = 16 * 1024 * 1024;

/** A peer chooses its ids and names, and could make each line megabytes long. */
const MAX_TEXT_LENGTH = 2000;

/** Pino's number for the level. */
const WARN_LEVEL = 40;

/** A logger for the program `name`. On stderr it writes readable lines at a terminal, and JSON otherwise. */
export function createLogger(name: string, config: Partial<LogConfig> = {}): Logger {
  const sinks: DestinationStream[] = [];
  if (!config.quiet) sinks.push(stderrSink());
  if (config.logDir !== undefined)
    sinks.push(fileSink(logFileOf(config.logDir, name), config.cleanupLogFiles));
  const repeats = new Repeats((kind, count) => log.warn({ name: kind, count }, "Left out repeated lines"));
  const log: Logger = pino(
    {
      level: sinks.length === 0 ? "silent" : LEVELS[config.loggingLevel ?? "INFO"],
      timestamp: pino.stdTimeFunctions.isoTime,
      formatters: { level: (level) => ({ level }) },
      base: { program: name },
      hooks: {
        logMethod(args, write, level) {
          const [fields, message] = (typeof args[0] === "string" ? [{}, args[0]] : args) as [Fields, string?];
          const isWarning = level >= WARN_LEVEL;
          // Whoever asks for debug lines gets every line.
          if (this.isLevelEnabled("debug") || repeats.admits(message ?? "", fields, isWarning))
            write.call(this, shortFields(fields), message && withoutUrlSecrets(shortened(message)));
        },
      },
    },
    {
      write(record) {
        for (const sink of sinks) sink.write(record);
      },
    },
  );
  // Every line is written at once. Only the counts of those that were left out wait.
  log.flush = () => repeats.endWindow();
  return log;
}

function shortFields(fields: Fields): Fields {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [name, shortened(value)]));
}

function shortened<T>(value: T): T | string {
  const isLong = typeof value === "string" && value.length > MAX_TEXT_LENGTH;
  return isLong ? `${value.slice(0, MAX_TEXT_LENGTH)}...` : value;
}

/** A status's message may quote a URI. One that was cut short may have lost its `@`. */
function withoutUrlSecrets(text: string): string {
  if (!text.includes("://")) return text;
  return text.replace(/:\/\/[^\s/]*(@|\.\.\.$)/g, "://").replace(/(:\/\/[^\s?]*)\?[^\s"']*/g, "$1");
}

function stderrSink(): DestinationStream {
  const { stderr } = process;
  // A reader that went away must not take the cluster's master with it.
  if (!stderr.listeners("error").includes(dropLine)) stderr.on("error", dropLine);
  return {
    write(record) {
      if (stderr.writableLength < MAX_UNREAD_BYTES)
        stderr.write(stderr.isTTY ? readableLine(record) : record);
    },
  };
}

function dropLine(): void {}
