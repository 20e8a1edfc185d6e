/** Values as the older endpoints spell them. */
import type { Summary } from "../../../resources/summary.js";
import { Label, type Labels } from "../../../wire/generated/mesos.js";
import { RawJson, stringifyJson, toJson } from "../../../wire/json.js";
import type { MessageType } from "../../../wire/schema.js";

/** 2.0 rather than 2: a client without a schema picks its number type by that. */
export function double(value: number): RawJson {
  return new RawJson(doubleText(value));
}

export function doubleText(value: number): string {
  if (Number.isSafeInteger(value)) return `${value}.0`;
  return Number.isInteger(value) ? value.toFixed(1) : stringifyJson(value);
}

export function seconds(timeMs: number | undefined): RawJson | undefined {
  return timeMs === undefined ? undefined : double(Math.round(timeMs * 1000) / 1e6);
}

export function summaryJson(summary: Summary): ReadonlyMap<string, unknown> {
  return new Map(
    Object.entries(summary).map(([name, value]) => [name, typeof value === "number" ? double(value) : value]),
  );
}

export function messageJson<T>(type: MessageType<T>, message: NoInfer<T> | undefined): RawJson | undefined {
  return message === undefined ? undefined : new RawJson(toJson(type, message));
}

/** Undefined for an empty list too. */
export function messagesJson<T>(type: MessageType<T>, messages: readonly NoInfer<T>[] | undefined) {
  return messages?.length ? messages.map((message) => messageJson(type, message)) : undefined;
}

export function labelsJson(labels: Labels | undefined) {
  return labels && (messagesJson(Label, labels.labels) ?? []);
}
