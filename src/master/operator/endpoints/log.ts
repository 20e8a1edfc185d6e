/** `/files/*` and `/logging/toggle` */

import { basename } from "node:path";
import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { duration } from "../../../flags/values.js";
import { describeError } from "../../../system/errors.js";
import type { MasterConfig } from "../../flags.js";
import { HttpError, respond, respondWithText } from "../../http/exchange.js";
import { openServedFile, readServedFile, servedFile } from "../log-file.js";
import type { OwnVisit } from "../visit.js";
import { requiredValue } from "./forms.js";

/** What is served is a file, and Mesos lists nothing for one. */
export function browseJson(config: MasterConfig, query: URLSearchParams): unknown[] {
  servedFile(config, requiredValue(query, "path"));
  return [];
}

/** With no offset, or -1, the answer's offset is the file's size, from where a viewer can follow it. */
export async function readJson(config: MasterConfig, query: URLSearchParams) {
  const [offset, length] = [countIn(query, "offset"), countIn(query, "length")];
  const path = requiredValue(query, "path");
  const { size, data } = await readServedFile(config, path, offset ?? 0, offset === undefined ? 0 : length);
  return { offset: offset ?? size, data: data.toString() };
}

export async function download({ master, exchange }: OwnVisit, query: URLSearchParams): Promise<Response> {
  const path = requiredValue(query, "path");
  const { handle } = await openServedFile(master.config, path);
  const name = encodeURIComponent(basename(servedFile(master.config, path)));
  // With no length, since the log may be cut short by its rotation meanwhile.
  const response = exchange.env.outgoing.writeHead(200, {
    "Content-Type": "application/octet-stream",
    "Content-Disposition": `attachment; filename=${name}`,
  });
  // Either end's failure closes the connection, which is all that can be said to the reader by then.
  await pipeline(handle.createReadStream(), response).catch(() => {});
  return RESPONSE_ALREADY_SENT;
}

export function toggleLogging({ master, exchange }: OwnVisit, query: URLSearchParams): Response {
  if (!query.has("level") && !query.has("duration"))
    return respondWithText(exchange, 200, `${master.verbosity.level}\n`);
  const level = requiredValue(query, "level");
  if (!/^\d{1,9}$/.test(level)) throw new HttpError(400, "'level' must be a whole number, 0 or more.");
  master.verbosity.setFor(Number(level), durationIn(requiredValue(query, "duration")));
  return respond(exchange, 200);
}

function durationIn(text: string): number {
  try {
    return duration.parse(text);
  } catch (error) {
    throw new HttpError(400, `'duration' is not valid: ${describeError(error)}.`);
  }
}

function countIn(query: URLSearchParams, name: string): number | undefined {
  const value = query.get(name) ?? "-1";
  if (value === "-1") return undefined;
  if (!/^\d+$/.test(value)) throw new HttpError(400, `'${name}' must be a number of bytes, or -1.`);
  return Number(value);
}
