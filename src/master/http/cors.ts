/** `--http_cors_allowed_origins`, which comes from clusterd. */

import type { Exchange } from "./exchange.js";

const PREFLIGHT_HEADERS = {
  "Access-Control-Allow-Methods": "GET, POST, OPTIONS",
  "Access-Control-Allow-Headers": "Authorization, Content-Type, Accept, Mesos-Stream-Id",
};

/** Lets a page of one of these origins read the answer. Returns whether its browser only asks if it may send a request. */
export function allowOrigin(origins: readonly string[] | undefined, { env }: Exchange): boolean {
  if (!origins) return false;
  const { method, headers } = env.incoming;
  env.outgoing.setHeader("Vary", "Origin");
  if (headers.origin === undefined || !origins.includes(headers.origin)) return false;
  const isPreflight = method === "OPTIONS" && headers["access-control-request-method"] !== undefined;
  const granted = {
    "Access-Control-Allow-Origin": headers.origin,
    "Access-Control-Allow-Credentials": "true",
    "Access-Control-Expose-Headers": "Mesos-Stream-Id",
    ...(isPreflight && PREFLIGHT_HEADERS),
  };
  for (const [name, value] of Object.entries(granted)) env.outgoing.setHeader(name, value);
  return isPreflight;
}
