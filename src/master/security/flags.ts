import { flag, optional, type ValuesOf } from "../../flags/table.js";
import { networks, origins } from "../../flags/trust.js";
import { boolean } from "../../flags/values.js";
import { FatalError } from "../../system/errors.js";
import { aclFile } from "./acl-file.js";
import { credentials } from "./credentials.js";
import { firewallRules } from "./firewall.js";

export const SECURITY_SETTINGS = {
  trustedNetworks: optional(
    "trusted_networks",
    networks,
    "The networks, besides loopback, that are served without authenticating. They can run any command on every agent.",
  ),
  credentials: optional(
    "credentials",
    credentials,
    "A file of the principals that may authenticate, with their secrets.",
  ),
  authenticateHttpFrameworks: flag(
    "authenticate_http_frameworks",
    boolean,
    "false",
    "Ask for a principal and secret on the scheduler API.",
  ),
  authenticateHttpReadonly: flag(
    "authenticate_http_readonly",
    boolean,
    "false",
    "Ask for a principal and secret on the endpoints that only read, such as /state.",
  ),
  authenticateHttpReadwrite: flag(
    "authenticate_http_readwrite",
    boolean,
    "false",
    "Ask for a principal and secret on the operator API, and on the endpoints that can change something.",
    { alias: "authenticate_http" },
  ),
  acls: optional("acls", aclFile, "What each principal may do and see."),
  firewallRules: optional("firewall_rules", firewallRules, "The endpoints that are disabled."),
  corsOrigins: optional(
    "http_cors_allowed_origins",
    origins,
    "Web origins that are trusted, and whose pages may also read the master's answers.",
  ),
  trustedOrigins: optional(
    "trusted_origins",
    origins,
    "Web origins, besides the master's own, under which a browser is served and whose pages may change the cluster.",
  ),
};

export type SecurityConfig = ValuesOf<typeof SECURITY_SETTINGS>;

/** Checks the flags against each other, and returns what the log should say about them. */
export function checkSecurityFlags(config: SecurityConfig): readonly string[] {
  const keys = [
    "authenticateHttpFrameworks",
    "authenticateHttpReadonly",
    "authenticateHttpReadwrite",
  ] as const;
  const asking = keys.find((key) => config[key]);
  if (asking && !config.credentials) {
    throw new FatalError(`--${SECURITY_SETTINGS[asking].name} would let nobody in. Give --credentials too.`);
  }
  return config.acls?.notices ?? [];
}
