/** The value of `--rate_limits`. */
import { parseJsonText } from "../../flags/json-text.js";
import type { ValueType } from "../../flags/values.js";
import { RateLimits as WireRateLimits } from "../../wire/generated/mesos.js";
import { fromJsonValue } from "../../wire/json.js";

export interface RateLimit {
  readonly qps: number;
  /** The most messages that may wait. */
  readonly capacity: number | undefined;
}

export interface RateLimits {
  /** A principal that is listed without a limit has none. */
  readonly byPrincipal: ReadonlyMap<string, RateLimit | undefined>;
  /** Shared by all frameworks whose principal is not listed, or that have none. */
  readonly others: RateLimit | undefined;
}

const FIELDS = ["limits", "aggregate_default_qps", "aggregate_default_capacity"];
const LIMIT_FIELDS = ["principal", "qps", "capacity"];

export const rateLimits: ValueType<RateLimits> = {
  placeholder: "JSON",
  files: "also-bare-paths",
  parse(text) {
    const parsed = parseJsonText(text);
    const wire = fromJsonValue(WireRateLimits, parsed);
    refuseUnknownFields(parsed, FIELDS);
    for (const limit of [Object(parsed).limits ?? []].flat()) refuseUnknownFields(limit, LIMIT_FIELDS);

    const byPrincipal = new Map<string, RateLimit | undefined>();
    for (const [index, { principal, qps, capacity }] of (wire.limits ?? []).entries()) {
      if (byPrincipal.has(principal)) {
        throw new Error(`the principal ${JSON.stringify(principal)} has two limits. Keep one`);
      }
      byPrincipal.set(principal, limitOf(`limits[${index}].qps`, qps, capacity));
    }
    const { aggregate_default_qps: qps, aggregate_default_capacity: capacity } = wire;
    return { byPrincipal, others: limitOf("aggregate_default_qps", qps, capacity) };
  },
};

function limitOf(field: string, qps?: number, capacity?: number | bigint): RateLimit | undefined {
  if (qps === undefined) return undefined;
  if (!(qps > 0)) throw new Error(`'${field}' must be above 0. Leave it out for no limit`);
  return { qps, capacity: capacity === undefined ? undefined : Number(capacity) };
}

/** A misspelt field would silently lift a limit. */
function refuseUnknownFields(object: unknown, known: readonly string[]): void {
  const unknown = Object.keys(Object(object)).find((field) => !known.includes(field));
  if (unknown === undefined) return;
  throw new Error(`${JSON.stringify(unknown)} is not a field here. Use ${known.join(", ")}`);
}
