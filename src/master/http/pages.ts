/** The files of the web console, and of `--webui_dir`. They hold nothing of the cluster, which the page asks for like any other client. */

import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { join } from "node:path";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { getMimeType } from "hono/utils/mime";
import { errorCode } from "../../system/errors.js";
import { type App, type Exchange, HttpError, respond } from "./exchange.js";
import { fullPath } from "./paths.js";

/** Should a framework's text ever become markup, it can still run nothing. No other page may frame the buttons. */
const POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
  ...["base-uri", "form-action", "frame-ancestors"].map((name) => `${name} 'none'`),
].join("; ");

export function addPageRoutes(app: App, webuiDir: string | undefined): void {
  const serveConsole = (name: string) => async (exchange: Exchange) => {
    const content = await readFile(createRequire(import.meta.url).resolve(`#ui/${name}`));
    return respondWithFile(exchange, name, content, { "Content-Security-Policy": POLICY });
  };
  for (const name of ["main.js", "main.css", "icon.svg"]) app.all(`/console/${name}`, serveConsole(name));
  app.all("/console", (exchange) => {
    // The page's addresses are relative.
    if (exchange.req.url.endsWith("/console")) return serveConsole("index.html")(exchange);
    throw new HttpError(404, "There is no such file. The console is at /console.");
  });
  if (webuiDir === undefined) app.all("/", serveConsole("index.html"));
  else
    for (const route of ["/", "/app", "/assets"])
      app.all(route, (exchange) => serveWebui(webuiDir, exchange));
}

async function serveWebui(directory: string, exchange: Exchange): Promise<Response> {
  // Parsing the URL has resolved any `..`, and nothing is decoded afterwards.
  const name = exchange.req.path === "/" ? "index.html" : fullPath(new URL(exchange.req.url).pathname);
  const content = await readFile(join(directory, name)).catch((error: unknown) => {
    throw new HttpError(
      404,
      `Cannot read that from --webui_dir (${errorCode(error)}). The console is at /console.`,
    );
  });
  return respondWithFile(exchange, name, content);
}

/** It takes any method, as in Mesos: HAProxy's usual health check is `OPTIONS /`. */
function respondWithFile(exchange: Exchange, name: string, content: Buffer, policy = {}): Response {
  const headers = {
    "Content-Type": getMimeType(name) ?? "application/octet-stream",
    ...policy,
    "X-Content-Type-Options": "nosniff",
    // A browser asks each time, so an upgrade of the master shows at once.
    "Cache-Control": "no-cache",
    ETag: `"${createHash("sha256").update(content).digest("base64url")}"`,
  };
  if (exchange.env.incoming.headers["if-none-match"] !== headers.ETag)
    return respond(exchange, 200, headers, content);
  exchange.env.outgoing.writeHead(304, headers).end();
  return RESPONSE_ALREADY_SENT;
}
