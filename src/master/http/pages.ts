/** The web console's files. They hold nothing of the cluster, which the page asks for like any other client. */
import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { RESPONSE_ALREADY_SENT } from "@hono/node-server/utils/response";
import { type App, type Exchange, requireMethod, respond } from "./exchange.js";

const FILES = {
  "/": ["index.html", "text/html; charset=utf-8"],
  "/console/main.js": ["main.js", "text/javascript; charset=utf-8"],
  "/console/main.css": ["main.css", "text/css; charset=utf-8"],
  "/console/icon.svg": ["icon.svg", "image/svg+xml"],
} as const;

/** Should a framework's text ever become markup, it can still run nothing. No other page may frame the buttons. */
const POLICY = [
  "default-src 'none'",
  ...["script", "style", "img", "connect"].map((kind) => `${kind}-src 'self'`),
  ...["base-uri", "form-action", "frame-ancestors"].map((name) => `${name} 'none'`),
].join("; ");

export function addConsoleRoutes(app: App): void {
  for (const [path, [name, type]] of Object.entries(FILES))
    app.all(path, (exchange) => serveFile(exchange, name, type));
}

async function serveFile(exchange: Exchange, name: string, type: string): Promise<Response> {
  requireMethod(exchange, "GET", "HEAD");
  const content = await readFile(createRequire(import.meta.url).resolve(`#ui/${name}`));
  const headers = {
    "Content-Type": type,
    "Content-Security-Policy": POLICY,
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
