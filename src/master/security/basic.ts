import { createHash, timingSafeEqual } from "node:crypto";
import type { Credentials } from "./credentials.js";

/** The principal that an `Authorization` header proves, if it proves one. */
export function basicPrincipal(header: string | undefined, credentials: Credentials): string | undefined {
  const [, encoded = ""] = /^Basic +([A-Za-z0-9+/]+=*)$/i.exec(header ?? "") ?? [];
  const decoded = Buffer.from(encoded, "base64");
  const colon = decoded.indexOf(":");
  if (colon === -1) return undefined;
  const principal = decoded.toString("utf8", 0, colon);
  const secret = credentials.get(principal);
  // Digests are of one length, and an unknown principal is compared too, so the time taken tells nothing.
  const matches = timingSafeEqual(digest(decoded.subarray(colon + 1)), digest(secret ?? ""));
  return matches && secret !== undefined ? principal : undefined;
}

function digest(secret: string | Uint8Array): Buffer {
  return createHash("sha256").update(secret).digest();
}
