import type { FromAgent, ToAgent } from "../src/cluster/agent-protocol.js";
import type { Input } from "../src/cluster/inputs.js";
import { Resources } from "../src/resources/resources.js";
import type { Resource } from "../src/wire/generated/mesos.js";

/** Fields that say the same every time, or that nobody reading a transcript needs. */
const NOISE = new Set([
  ...["timestamp", "message", "source", "pid", "version", "agent_capabilities", "connection", "slave_id"],
  ...["resource_version_uuids", "command", "hostname", "url", "master_info", "heartbeat_interval_seconds"],
  ...["capabilities", "user", "allocation_info", "completed_frameworks", "unreachable_time", "data"],
]);

/** Any value on one short line. */
export function describe(value: unknown, key = ""): string {
  if (value instanceof Uint8Array) return Buffer.from(value.subarray(-2)).toString("hex");
  if (Array.isArray(value)) {
    if (key.endsWith("resources")) return `[${Resources.fromWire(value as Resource[])}]`;
    return `[${value.map((each) => describe(each, key)).join(", ")}]`;
  }
  if (typeof value !== "object" || value === null) return String(value);
  if ("value" in value) return describe(value.value);
  if (/^(slave|frameworks?)$/.test(key)) return "id" in value ? describe(value.id) : "new";
  const fields = Object.entries(value).filter(
    ([name, field]) => field !== undefined && !NOISE.has(name) && !(Array.isArray(field) && !field.length),
  );
  return `{${fields.map(([name, field]) => `${name}=${describe(field, name)}`).join(" ")}}`;
}

export function describeMessage({ name, body }: FromAgent | ToAgent): string {
  return `${name} ${describe(body)}`;
}

export function describeInput(input: Input): string {
  if (input.type === "schedulerCall") return describe(input.call);
  if (input.type !== "agentMessage") return `${describe(input)}${"pid" in input ? ` ${input.pid}` : ""}`;
  const to = input.actor === "master" ? "" : ` to ${input.actor}`;
  return `${input.from}${to} ${describeMessage(input.message)}`;
}

/** A master's id begins every id that it makes. Its first two digits are enough to tell masters apart. */
export function shortenIds(line: string): string {
  return line.replace(/([0-9a-f]{2})[0-9a-f]{6}(-[0-9a-f]{4}){3}-[0-9a-f]{12}/g, "$1");
}
