import { flag, ignored, optional, type ValuesOf } from "../flags/table.js";
import { boolean, integer, oneOf, path } from "../flags/values.js";

/** The logging flags that the master and the agent share. */
export const LOG_SETTINGS = {
  quiet: flag("quiet", boolean, "false", "Log nothing to stderr."),
  loggingLevel: flag(
    "logging_level",
    oneOf("DEBUG", "INFO", "WARNING", "ERROR"),
    "INFO",
    "The least severe level to log.",
  ),
  logDir: optional("log_dir", path, "A directory in which to also write the log, as JSON lines.", {
    mayBeEmpty: true,
  }),
  cleanupLogFiles: flag(
    "cleanup_log_files",
    integer(0, 36_500),
    "0",
    "Begin a new file in --log_dir each day, and delete those that are more than this many days old. 0 does neither.",
  ),
};

export const LOG_UNSUPPORTED = [
  ignored("logbufsecs", "log lines are written at once"),
  ignored("initialize_driver_logging", "it concerns scheduler and executor drivers", { isSwitch: true }),
  ignored("external_log_file", "the log is not served over HTTP"),
];

export type LogConfig = ValuesOf<typeof LOG_SETTINGS>;
