import { flag, optional, type ValuesOf } from "../../flags/table.js";
import { boolean, listOf, type ValueType } from "../../flags/values.js";
import { FatalError } from "../../system/errors.js";
import { aclFile } from "./acl-file.js";
import { credentials } from "./credentials.js";

const origin: ValueType<string> = {
  placeholder: "ORIGIN",
  parse(value) {
    if (/^https?:\/\/[^/*@]+\/?$/i.test(value) && URL.canParse(value)) return new URL(value).origin;
    throw new Error("expected a scheme and a host, such as https://dashboard.example.com");
  },
};

export const SECURITY_SETTINGS = {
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
  trustedOrigins: optional(
    "trusted_origins",
    listOf(origin),
    "Web origins whose pages may change the cluster, besides the master's own.",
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
