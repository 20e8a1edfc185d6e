import { readdirSync, readFileSync } from "node:fs";
import type { Flags } from "../support/daemon.js";

export type Json = null | boolean | number | string | readonly Json[] | JsonObject;
export type JsonObject = { readonly [key: string]: Json };

export function isList(value: Json | undefined): value is readonly Json[] {
  return Array.isArray(value);
}

export function isObject(value: Json | undefined): value is JsonObject {
  return typeof value === "object" && value !== null && !isList(value);
}

interface BaseLine {
  /** Where it is in the file, counting from 1. */
  readonly number: number;
  /** Milliseconds from the start of the recording. */
  readonly at: number;
  readonly optional?: boolean;
  /** Decoded JSON or protobuf. */
  readonly body?: Json;
}

interface HttpLine extends BaseLine {
  readonly id: number;
  readonly headers: Readonly<Record<string, string>>;
  /** Raw protobuf, in base64. */
  readonly bytes?: string;
  readonly text?: string;
}

export type RequestLine = HttpLine & { kind: "request"; method: string; path: string };
export type ResponseLine = HttpLine & { kind: "response"; status: number; stream?: boolean };
export type EventLine = BaseLine & { kind: "event"; id: number };
export type CloseLine = BaseLine & { kind: "close"; id: number; by: "client" | "server" };
export type MessageLine = BaseLine & { kind: "message"; from: string; to: string; name: string };
export type ActionLine = BaseLine & { kind: "action" } & (
    | { do: "wait"; ms: number }
    | { do: "partition" | "heal" | "agent-exit" | "agent-start"; peer: string }
    | { do: "restart-master" | "replace-master" }
  );
export type Line = RequestLine | ResponseLine | EventLine | CloseLine | MessageLine | ActionLine;

export interface Recording {
  readonly scenario: string;
  readonly replay: boolean;
  readonly flags: Flags;
  /** The contents of the files that flags name. */
  readonly files?: JsonObject;
  /** Each peer's `ip:port`. */
  readonly peers: Readonly<Record<string, string>>;
  readonly lines: readonly Line[];
}

export const MASTER = "master";

const DIRECTORY = new URL("../recordings/", import.meta.url);
const EXTENSION = ".ndjson";

/** The recordings whose names start with the prefix. */
export function recordingNames(prefix: string): string[] {
  return readdirSync(DIRECTORY)
    .filter((file) => file.startsWith(prefix) && file.endsWith(EXTENSION))
    .map((file) => file.slice(0, -EXTENSION.length))
    .sort();
}

export function loadRecording(name: string): Recording {
  const [header, ...lines] = readFileSync(new URL(name + EXTENSION, DIRECTORY), "utf8")
    .trimEnd()
    .split("\n")
    .map((text, index) => ({ ...JSON.parse(text), number: index + 1 }));
  return { ...header, lines };
}

/** Whether the master produced the line. The replayer produces the rest. */
export function isOutput(line: Line): boolean {
  if (line.kind === "message") return line.from === MASTER;
  if (line.kind === "close") return line.by === "server";
  return line.kind === "response" || line.kind === "event";
}

export function isHeartbeat(event: Json | undefined): boolean {
  return isObject(event) && event.type === "HEARTBEAT";
}

/** The lines that count, in the order to play them. */
export function stepsOf({ lines }: Recording): Line[] {
  // A wait is recorded as it begins. What was seen during it is played first, however long that takes here.
  const playedAt = (line: Line) =>
    line.kind === "action" && line.do === "wait" ? line.at + line.ms : line.at;
  return lines
    .filter((line) => !line.optional && !(line.kind === "event" && isHeartbeat(line.body)))
    .sort((a, b) => playedAt(a) - playedAt(b));
}

export function describeLine(line: Line): string {
  const type = isObject(line.body) && typeof line.body.type === "string" ? ` ${line.body.type}` : "";
  switch (line.kind) {
    case "request":
      return `request ${line.id}: ${line.method} ${line.path}${type}`;
    case "response":
      return `response ${line.id}: ${line.status}`;
    case "event":
      return `event on stream ${line.id}:${type}`;
    case "close":
      return `close of stream ${line.id} by the ${line.by}`;
    case "message":
      return `${line.name} from ${line.from} to ${line.to}`;
    case "action":
      return `action ${line.do}`;
  }
}
