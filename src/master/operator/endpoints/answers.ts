/** Reading an endpoint's request, and answering it in JSON. */

import { stringifyJson } from "../../../wire/json.js";
import { MediaType } from "../../../wire/media.js";
import type { MessageType } from "../../../wire/schema.js";
import { readBody } from "../../../wire/server.js";
import { HttpError, parametersOf, requireMethod, respond } from "../../http/exchange.js";
import { isFromOwnPage } from "../../security/gate.js";
import { writeJson } from "../output/write-json.js";
import type { OwnVisit, Read, Visit } from "../visit.js";

/** The largest is a maintenance schedule. One with a window for each of 50,000 machines is half of this. */
const MAX_TEXT_BYTES = 16 * 1024 * 1024;

export type Endpoint = (visit: Visit) => Response | Promise<Response>;

export function answer(visit: OwnVisit, value: unknown): Response {
  const { contentType, before, after } = wrappingOf(visit);
  return respond(visit.exchange, 200, { "Content-Type": contentType }, before + stringifyJson(value) + after);
}

export function read<View>(visit: Visit, steps: Read<View, unknown>, type?: MessageType): Promise<Response> {
  const { contentType, before, after } = wrappingOf(visit);
  return visit.read(steps, contentType, async (output, value) => {
    await output.body.write(before);
    await writeJson(output, value, type);
    await output.body.write(after);
  });
}

/** `?jsonp=NAME` asks for a script that calls NAME with the JSON, as dashboards made for Mesos do. */
export function wrappingOf(visit: OwnVisit) {
  const callback = parameter(visit, "jsonp");
  if (callback === undefined) return { contentType: MediaType.json, before: "", after: "" };
  const { jsonp, webuiDir } = visit.master.config;
  // Mesos's pages read in no other way.
  if (!jsonp && !(webuiDir && isFromOwnPage(visit.master, visit.exchange)))
    throw new HttpError(400, "JSONP is off. Leave out 'jsonp', or start the master with --jsonp.");
  if (!/^[A-Za-z_$][\w$.[\]]{0,199}$/.test(callback))
    throw new HttpError(400, "'jsonp' must be the name of a function, such as callbacks.first.");
  return { contentType: "text/javascript", before: `${callback}(`, after: ")" };
}

export function queryOf({ exchange }: OwnVisit): URLSearchParams {
  return parametersOf(exchange);
}

export function parameter(visit: OwnVisit, name: string): string | undefined {
  return queryOf(visit).get(name) ?? undefined;
}

export async function readForm(visit: Visit): Promise<URLSearchParams> {
  return new URLSearchParams(await readText(visit));
}

export async function readText({ exchange }: Visit, method = "POST"): Promise<string> {
  requireMethod(exchange, method);
  const body = await readBody(exchange.env.incoming, MAX_TEXT_BYTES);
  exchange.set("bodyBytes", body.length);
  return Buffer.from(body).toString();
}
