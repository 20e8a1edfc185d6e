/** Tells a request that a foreign web page made a browser send. Other clients send none of these signs. */
import type { IncomingHttpHeaders } from "node:http";
import { isIP } from "node:net";

export interface OwnPages {
  /** The master's host name. */
  readonly hostname: string;
  readonly trustedOrigins: readonly string[];
}

export function isFromForeignPage(method: string, headers: IncomingHttpHeaders, own: OwnPages): boolean {
  const { origin, host = "", "sec-fetch-site": site } = headers;
  if (origin !== undefined && own.trustedOrigins.includes(origin)) return false;
  if (site !== undefined && site !== "same-origin") return true;
  if (origin !== undefined) {
    // The browser has checked the certificate of the proxy that served the page, so the name is not rebound.
    if (site !== undefined && origin.startsWith("https://")) return false;
    return !URL.canParse(origin) || new URL(origin).host !== host.toLowerCase() || !isOwnName(host, own);
  }
  if (site !== undefined) return !isOwnName(host, own);
  // Over plain HTTP, a GET for an image or a link has neither header. A page cannot change its User-Agent.
  return (method === "GET" || method === "HEAD") && isBrowser(headers["user-agent"] ?? "");
}

/** A page can point its own DNS name at the master, and so pass for the same origin. It cannot use these. */
function isOwnName(host: string, { hostname }: OwnPages): boolean {
  const name = host.replace(/:\d+$/, "").toLowerCase();
  return name === "localhost" || name === hostname.toLowerCase() || isIP(name.replace(/^\[|\]$/g, "")) !== 0;
}

function isBrowser(userAgent: string): boolean {
  return userAgent.startsWith("Mozilla/") && !userAgent.includes("PowerShell");
}
