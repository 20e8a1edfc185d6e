import { credential } from "../../flags/credentials.js";
import { flag, optional, type ValuesOf } from "../../flags/table.js";
import { boolean, positiveDuration } from "../../flags/values.js";
import { FatalError } from "../../system/errors.js";
import type { Credentials } from "../security/credentials.js";
import { rateLimits } from "./rate-limits.js";

export const ADMISSION_SETTINGS = {
  authenticateAgents: flag(
    "authenticate_agents",
    boolean,
    "false",
    "Admit only agents that authenticate with one of --credentials.",
    { alias: "authenticate_slaves" },
  ),
  authenticateFrameworks: flag(
    "authenticate_frameworks",
    boolean,
    "false",
    "Admit only v0 frameworks that authenticate with one of --credentials. It does not cover HTTP frameworks.",
    { alias: "authenticate" },
  ),
  authenticationTimeoutMs: flag(
    "authentication_v0_timeout",
    positiveDuration,
    "15secs",
    "How long an agent or a v0 framework may take to authenticate.",
  ),
  agentHttpCredential: optional(
    "agent_http_credential",
    credential,
    "A file with the principal and secret with which to ask stock agents for their frameworks and their tasks' logs.",
  ),
  rateLimits: optional("rate_limits", rateLimits, "How fast each principal's v0 frameworks are served."),
};

export type AdmissionConfig = ValuesOf<typeof ADMISSION_SETTINGS> & {
  readonly credentials: Credentials | undefined;
};

/** Checks the flags against each other, and returns notices for the log. */
export function checkAdmission(config: AdmissionConfig): string[] {
  if (!config.credentials && (config.authenticateAgents || config.authenticateFrameworks)) {
    const name = config.authenticateAgents ? "--authenticate_agents" : "--authenticate_frameworks";
    throw new FatalError(`${name} needs --credentials, or nobody could authenticate.`);
  }
  return config.agentHttpCredential && !config.authenticateAgents
    ? ["Whoever registers as an agent may be sent --agent_http_credential. Set --authenticate_agents."]
    : [];
}
