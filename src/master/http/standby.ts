import type { MasterInfo } from "../../wire/generated/mesos.js";
import type { ProcessContext } from "../context.js";
import { PROMETHEUS_TYPE, prometheusText, snapshotJson } from "../metrics/formats.js";
import { processFamilies, type Standing } from "../metrics/process.js";
import { idleFamilies } from "../metrics/scrape.js";
import { wrappingOf } from "../operator/endpoints/answers.js";
import { locationOf, OWN_ENDPOINTS, serveRedirect } from "../operator/endpoints/own.js";
import { type RequestHandler, serveRoutes } from "./app.js";
import { type App, type Exchange, HttpError, respond, respondWithText } from "./exchange.js";

export interface StandbyContext extends ProcessContext {
  /** Another master that leads now. */
  leader(): MasterInfo | undefined;
}

/** The routes of a master that does not lead. It speaks of itself, and sends everything else to the leader. */
export function createStandbyHandler(master: StandbyContext): RequestHandler {
  const families = () => [
    ...processFamilies(master.startedMs, master.standing()),
    master.wrongSecrets.family(),
  ];
  const leader = () => {
    const info = master.leader();
    if (!info) throw new HttpError(503, "No master leads just now. Try again.", { "Retry-After": 1 });
    return info;
  };
  const redirect = (exchange: Exchange) => {
    const { pathname, search } = new URL(exchange.req.url);
    const path = pathname.replace(/^\/master(?=\/|$)/, "");
    return respond(exchange, 307, { Location: `${locationOf(leader())}/master${path}${search}` });
  };
  const addRoutes = (app: App) => {
    for (const [path, serve] of Object.entries(OWN_ENDPOINTS))
      app.all(path, (exchange) => serve({ master, exchange }));
    app.all("/redirect", (exchange) => serveRedirect(exchange, leader()));
    app.all("/metrics/snapshot", async (exchange) => {
      const { contentType, before, after } = wrappingOf({ master, exchange });
      const parts = snapshotJson([...families(), ...(await idleFamilies(master))]);
      return respond(exchange, 200, { "Content-Type": contentType }, [before, ...parts, after].join(""));
    });
    app.all("/metrics", (exchange) =>
      respond(exchange, 200, { "Content-Type": PROMETHEUS_TYPE }, [...prometheusText(families())].join("")),
    );
    // The console reads only from the master that served it. A health check expects a page, as from Mesos.
    app.all("/", (exchange) =>
      exchange.req.header("accept")?.includes("text/html")
        ? redirect(exchange)
        : respondWithText(exchange, 200, describe(master.standing())),
    );
  };
  return serveRoutes(master, addRoutes, redirect);
}

function describe({ importedMs }: Standing): string {
  const copy = importedMs
    ? ` Its copy of the Mesos leader is ${((Date.now() - importedMs) / 1000).toFixed(1)} s old.`
    : "";
  return `This master stands by.${copy} /redirect leads to the leader.\n`;
}
