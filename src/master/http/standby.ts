import type { MasterInfo } from "../../wire/generated/mesos.js";
import { stringifyJson } from "../../wire/json.js";
import { MediaType } from "../../wire/media.js";
import type { MasterContext } from "../context.js";
import { PROMETHEUS_TYPE, prometheusText, snapshotJson } from "../metrics/formats.js";
import { processFamilies } from "../metrics/process.js";
import { VERSION_JSON } from "../operator/endpoints/state.js";
import { type RequestHandler, serveRoutes } from "./app.js";
import { type Exchange, HttpError, respond } from "./exchange.js";

export interface StandbyContext extends Pick<MasterContext, "config" | "info" | "startedMs" | "log"> {
  /** Another master that leads now. */
  leader(): MasterInfo | undefined;
}

/** The routes of a master that does not lead. It speaks of itself, and sends everything else to the leader. */
export function createStandbyHandler(context: StandbyContext): RequestHandler {
  const families = () => processFamilies(context.startedMs, "standby");
  const answer = (exchange: Exchange, type: string, parts: Iterable<string>) =>
    respond(exchange, 200, { "Content-Type": type }, [...parts].join(""));
  return serveRoutes(
    context,
    (app) => {
      app.all("/health", (exchange) => respond(exchange, 200));
      app.all("/version", (exchange) => answer(exchange, MediaType.json, [stringifyJson(VERSION_JSON)]));
      app.all("/metrics/snapshot", (exchange) => answer(exchange, MediaType.json, snapshotJson(families())));
      app.all("/metrics", (exchange) => answer(exchange, PROMETHEUS_TYPE, prometheusText(families())));
    },
    (exchange) => redirect(exchange, context.leader()),
  );
}

function redirect(exchange: Exchange, leader: MasterInfo | undefined): Response {
  if (!leader) throw new HttpError(503, "No master leads just now. Try again.", { "Retry-After": 1 });
  const { pathname, search } = new URL(exchange.req.url);
  const path = pathname.replace(/^\/master(?=\/|$)/, "");
  const base = `//${leader.hostname ?? leader.address?.ip}:${leader.port}`;
  return respond(exchange, 307, {
    Location: /^\/redirect\/*$/.test(path) ? base : `${base}/master${path}${search}`,
  });
}
