import type { IncomingMessage, ServerResponse } from "node:http";
import { getRequestListener } from "@hono/node-server";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { Hono } from "hono";
import { WireError } from "../../wire/errors.js";
import type { MasterContext, ProcessContext } from "../context.js";
import { StoppedError } from "../loop.js";
import { addOperatorRoutes } from "../operator/routes.js";
import { isDisabled } from "../security/firewall.js";
import { admit } from "../security/gate.js";
import { PUBLIC, ROUTE_RULES, requireRules } from "../security/rules.js";
import { allowOrigin } from "./cors.js";
import {
  type App,
  type Exchange,
  HttpError,
  respond,
  respondWithText,
  STOPPING,
  statusFor,
} from "./exchange.js";
import { addPageRoutes } from "./pages.js";
import { routeFor } from "./paths.js";
import type { SchedulerApi } from "./scheduler-api.js";

export type RequestHandler = (request: IncomingMessage, response: ServerResponse) => void;

/** Every HTTP route of the leader. Each takes any method, and refuses the wrong ones itself. */
export function createRequestHandler(context: MasterContext, schedulerApi: SchedulerApi): RequestHandler {
  return serveRoutes(
    context,
    (app) => {
      app.all("/api/v1/scheduler", (exchange) => schedulerApi.serve(exchange));
      addOperatorRoutes(app, context);
      addPageRoutes(app, context.config.webuiDir);
    },
    (exchange) => respondWithText(exchange, 404, "There is no such endpoint. /help lists them."),
  );
}

/** Puts routes behind the gate. Any other path goes to `otherwise`. */
export function serveRoutes(
  context: ProcessContext,
  addRoutes: (app: App) => void,
  otherwise: (exchange: Exchange) => Response,
): RequestHandler {
  const routes = new Set<string>();
  const app: App = new Hono({ getPath: (request) => routeFor(new URL(request.url).pathname, routes) });
  // The gate comes first, and is the one entry that is not a route.
  app.use(async (exchange, next) => {
    const { path, url } = exchange.req;
    const isPreflight = allowOrigin(context.config.corsOrigins, exchange);
    if (isDisabled(context.config.firewallRules, path, new URL(url).pathname))
      throw new HttpError(403, "This endpoint is disabled by the master's --firewall_rules.");
    // A browser sends no password with it.
    if (isPreflight) return respond(exchange, 200);
    const rule = routes.has(path) && ROUTE_RULES.get(path);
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

function respondToError({ log }: ProcessContext, exchange: Exchange, error: Error): Response {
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
