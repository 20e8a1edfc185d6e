import { describe } from "vitest";
import type { CheckInfo, HealthCheck } from "../../wire/generated/mesos.js";
import { validateCheck, validateHealthCheck } from "./checks.js";
import { type Row, testRules } from "./testing/fixtures.js";

const check = (info: CheckInfo) => () => validateCheck(info);
const health = (info: HealthCheck) => () => validateHealthCheck(info);
const TCP = { type: "TCP", tcp: { port: 80 } } as const;
const TIMES = ["delay_seconds", "interval_seconds", "timeout_seconds"];
const BAD_ENVIRONMENT = { value: "true", environment: { variables: [{ name: "A" }] } };

describe.each([
  ["check", check],
  ["health_check", health],
] as const)("any %s", (field, probe) => {
  testRules([
    ["TCP with no waits", probe({ ...TCP, delay_seconds: 0, interval_seconds: 0, timeout_seconds: 0 })],
    ["HTTP", probe({ type: "HTTP", http: { port: 80, path: "/health" } })],
    ["no type", probe({ tcp: { port: 80 } }), `'${field}.type' must be COMMAND, HTTP or TCP`],
    ["type UNKNOWN", probe({ type: "UNKNOWN" }), `'${field}.type' must be COMMAND, HTTP or TCP`],
    ["a bare COMMAND", probe({ type: "COMMAND" }), "command' must be set for type COMMAND"],
    ["a bare HTTP", probe({ type: "HTTP" }), `'${field}.http' must be set`],
    ["a bare TCP", probe({ type: "TCP" }), `'${field}.tcp' must be set`],
    [
      "a relative path",
      probe({ type: "HTTP", http: { port: 80, path: "" } }),
      `'${field}.http.path' must begin with '/'`,
    ],
    ...TIMES.map(
      (time): Row => [
        `a negative ${time}`,
        probe({ ...TCP, [time]: -1 }),
        `'${field}.${time}' must be 0 or more`,
      ],
    ),
  ]);
});

testRules([
  ["a check's command", check({ type: "COMMAND", command: { command: { value: "true" } } })],
  [
    "a check's empty command",
    check({ type: "COMMAND", command: { command: {} } }),
    "'check.command.command.value' must be set",
  ],
  [
    "a check's bad environment",
    check({ type: "COMMAND", command: { command: BAD_ENVIRONMENT } }),
    "'check.command.command.environment'",
  ],
  ["a health check's command", health({ type: "COMMAND", command: { value: "true" } })],
  [
    "a health check's empty command",
    health({ type: "COMMAND", command: {} }),
    "'health_check.command.value' must be set",
  ],
  [
    "a health check's bad environment",
    health({ type: "COMMAND", command: BAD_ENVIRONMENT }),
    "'health_check.command.environment'",
  ],
  ["https", health({ type: "HTTP", http: { port: 443, scheme: "https" } })],
  [
    "another scheme",
    health({ type: "HTTP", http: { port: 21, scheme: "ftp" } }),
    'must be "http" or "https", not "ftp"',
  ],
  [
    "a negative grace period",
    health({ ...TCP, grace_period_seconds: -1 }),
    "'health_check.grace_period_seconds' must be 0",
  ],
]);
