/** SIGHUP has a master or an agent read its secrets, rules and logging level again. */

import { isDeepStrictEqual } from "node:util";
import type { ParsedFlags } from "../flags/parse.js";
import type { LogConfig } from "../log/flags.js";
import type { Logger } from "../log/logger.js";
import { Verbosity } from "../log/verbosity.js";
import { describeError } from "../system/errors.js";
import type { Tls } from "../wire/tls/tls.js";

interface Reloadable extends Pick<LogConfig, "loggingLevel"> {
  readonly tls?: Tls;
  readonly flags: Readonly<Record<string, string>>;
}

/**
 * All of the files are read before anything changes, so a bad one leaves the process as it was.
 * @param names The flags that are reloaded, by their names in the configuration.
 */
export function reloadOnHangUp<Config extends Reloadable>(
  config: Config,
  names: Partial<Record<keyof Config, string>>,
  parse: () => ParsedFlags<Config>,
  log: Logger,
  onChange: () => void = () => {},
): void {
  process.on("SIGHUP", () => {
    let parsed: ParsedFlags<Config>;
    try {
      parsed = parse();
    } catch (error) {
      log.error(`Nothing is reloaded: ${describeError(error)}`);
      return;
    }
    const changed: string[] = [];
    for (const [key, name] of Object.entries(names) as [keyof Config, string][]) {
      if (isDeepStrictEqual(config[key], parsed.config[key])) continue;
      config[key] = parsed.config[key];
      Object.assign(config.flags, { [name]: parsed.config.flags[name] });
      changed.push(`--${name}`);
    }
    if (changed.length > 0) onChange();
    if (config.tls && !isDeepStrictEqual(config.tls.options, parsed.config.tls?.options)) {
      // In place, since each link and listener holds this object.
      Object.assign(config.tls, parsed.config.tls);
      changed.push("the certificates");
    }
    const { loggingLevel } = parsed.config;
    if (loggingLevel !== config.loggingLevel) {
      Object.assign(config, { loggingLevel });
      Object.assign(config.flags, { logging_level: loggingLevel });
      Verbosity.of(log).setUsual(loggingLevel);
      changed.push("--logging_level");
    }
    for (const notice of parsed.notices) log.warn(notice);
    log.info(changed.length > 0 ? `Reloaded ${changed.join(", ")}` : "Reloaded, and nothing has changed");
  });
}
