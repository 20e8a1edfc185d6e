/** `/files/*` and `/logging/toggle` */

import { basename } from "node:path";
import { pipeline } from "node:stream/promises";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { HttpError, parametersOf, respond, respondWithText } from "../../http/exchange.js";
import { openServedFile, readServedFile, servedFile } from "../log-file.js";
import { authorOf, type OwnVisit } from "../visit.js";
import { requiredValue } from "./forms.js";

/** What is served is a file, and Mesos lists nothing for one. */
export function browseJson({ master, exchange }: OwnVisit): unknown[] {
  servedFile(master.config, requiredValue(parametersOf(exchange), "path"));
  return [];
}

/** With no offset, or -1, the answer's offset is the file's size, from where a viewer can follow it. */
export async function readJson({ master: { config }, exchange }: OwnVisit) {
  const query = parametersOf(exchange);
  const [offset, length] = [countIn(query, "offset"), countIn(query, "length")];
  const path = requiredValue(query, "path");
  const { size, data } = await readServedFile(config, path, offset ?? 0, offset === undefined ? 0 : length);
  return { offset: offset ?? size, data: data.toString() };
}

export async function download({ master, exchange }: OwnVisit): Promise<Response> {
  const path = requiredValue(parametersOf(exchange), "path");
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

export function toggleLogging({ master, exchange }: OwnVisit): Response {
  const { status, text } = master.verbosity.toggle(parametersOf(exchange), authorOf(exchange));
  return text ? respondWithText(exchange, status, text) : respond(exchange, status);
}

function countIn(query: URLSearchParams, name: string): number | undefined {
  const value = query.get(name) ?? "-1";
  if (value === "-1") return undefined;
  if (!/^\d+$/.test(value)) throw new HttpError(400, `'${name}' must be a number of bytes, or -1.`);
  return Number(value);
}
