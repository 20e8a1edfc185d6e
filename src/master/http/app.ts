import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Hono } from "hono";
import { WireError } from "../../wire/errors.js";
import type { MasterContext } from "../context.js";
import { StoppedError } from "../loop.js";
import { addOperatorRoutes } from "../operator/routes.js";
import { admit } from "../security/gate.js";
import { PUBLIC, ROUTE_RULES, requireRules } from "../security/rules.js";
import { addConsoleRoutes } from "./console.js";
import { type App, type Exchange, HttpError, respondWithText, STOPPING, statusFor } from "./exchange.js";
import type { SchedulerApi } from "./scheduler-api.js";

/** No route is deeper than this, so no more of a path need be looked at. */
const MAX_ROUTE_SEGMENTS = 4;

export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => void;

/** Every HTTP route of the leader. Each takes any method, and refuses the wrong ones itself. */
export function createRequestHandler(context: MasterContext, schedulerApi: SchedulerApi): RequestHandler {
  return serveRoutes(
    context,
    (app) => {
      app.all("/api/v1/scheduler", (exchange) => schedulerApi.serve(exchange));
      addOperatorRoutes(app, context);
      addConsoleRoutes(app);
    },
    (exchange) => respondWithText(exchange, 404, "There is no such endpoint. Try /, /state or /api/v1."),
  );
}

/** Puts routes behind the gate. Any other path goes to `otherwise`. */
export function serveRoutes(
  context: Pick<MasterContext, "config" | "info" | "log">,
  addRoutes: (app: App) => void,
  otherwise: (exchange: Exchange) => Response,
): RequestHandler {
  const routes = new Set<string>();
  const app: App = new Hono({ getPath: (request) => routeFor(new URL(request.url).pathname, routes) });
  // The gate comes first, and is the one entry that is not a route.
  app.use(async (exchange, next) => {
    const rule = routes.has(exchange.req.path) && ROUTE_RULES.get(exchange.req.path);
    admit(context, exchange, rule || PUBLIC);
    return rule ? next() : otherwise(exchange);
  });
  addRoutes(app);
  for (const { path } of app.routes.slice(1)) routes.add(path);
  requireRules(routes);

  app.onError((error, exchange) => respondToError(context, exchange, error));
  // Older peers send an empty Host header.
  return getRequestListener(app.fetch, { hostname: "master", overrideGlobalObjects: false });
}

/** As in Mesos, `/master` in front is optional, and the longest route that begins the path takes it. */
function routeFor(path: string, routes: ReadonlySet<string>): string {
  const segments = path.split("/").filter((segment) => segment !== "");
  if (segments[0] === "master") segments.shift();
  if (segments.length === 0) return "/";
  for (let length = Math.min(segments.length, MAX_ROUTE_SEGMENTS); length > 0; length--) {
    const route = `/${segments.slice(0, length).join("/")}`;
    if (routes.has(route)) return route;
  }
  return path;
}

function respondToError({ log }: Pick<MasterContext, "log">, exchange: Exchange, error: Error): Response {
  const refusal = refusalFor(error);
  if (!refusal) log.error({ err: error, path: exchange.req.path }, "A request failed");
  if (exchange.env.outgoing.headersSent) {
    exchange.env.outgoing.destroy();
    return RESPONSE_ALREADY_SENT;
  }
  const { status, message, headers } =
    refusal ?? new HttpError(500, "The request failed. See the master's log.");
  return respondWithText(exchange, status, message, headers);
}

function refusalFor(error: Error): HttpError | undefined {
  if (error instanceof HttpError) return error;
  if (error instanceof WireError) return new HttpError(statusFor(error), error.message);
  return error instanceof StoppedError ? new HttpError(STOPPING.status, STOPPING.text) : undefined;
}
