import type { CheckInfo, CommandInfo, HealthCheck } from "../../wire/generated/mesos.js";
import { validateCommand } from "./command.js";
import { missingFor, type Problem, quote, validateNotNegative } from "./problem.js";

export function validateCheck(check: CheckInfo | undefined): Problem {
  if (!check) return undefined;
  return validateProbe("check", check, "check.command.command", check.command?.command);
}

export function validateHealthCheck(check: HealthCheck | undefined): Problem {
  if (!check) return undefined;
  const scheme = check.type === "HTTP" ? check.http?.scheme : undefined;
  if (scheme !== undefined && scheme !== "http" && scheme !== "https") {
    return `'health_check.http.scheme' must be "http" or "https", not ${quote(scheme)}`;
  }
  return (
    validateProbe("health_check", check, "health_check.command", check.command) ??
    validateNotNegative("health_check.grace_period_seconds", check.grace_period_seconds)
  );
}

/** What checks and health checks have in common. They keep their command in different places. */
function validateProbe(
  field: string,
  check: CheckInfo | HealthCheck,
  commandField: string,
  command: CommandInfo | undefined,
): Problem {
  return (
    (check.type === "COMMAND" ? validateProbeCommand(commandField, command) : validateTarget(field, check)) ??
    validateNotNegative(`${field}.delay_seconds`, check.delay_seconds) ??
    validateNotNegative(`${field}.interval_seconds`, check.interval_seconds) ??
    validateNotNegative(`${field}.timeout_seconds`, check.timeout_seconds)
  );
}

function validateProbeCommand(field: string, command: CommandInfo | undefined): Problem {
  if (!command) return missingFor("COMMAND", field);
  if (command.value === undefined) return `'${field}.value' must be set to the command to run`;
  return validateCommand(field, command);
}

function validateTarget(field: string, { type, http, tcp }: CheckInfo | HealthCheck): Problem {
  if (type === "TCP") return tcp ? undefined : missingFor(type, `${field}.tcp`);
  if (type !== "HTTP") return `'${field}.type' must be COMMAND, HTTP or TCP`;
  if (!http) return missingFor(type, `${field}.http`);
  return http.path === undefined || http.path.startsWith("/")
    ? undefined
    : `'${field}.http.path' must begin with '/', but is ${quote(http.path)}`;
}
