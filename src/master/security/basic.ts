import { createHash, timingSafeEqual } from "node:crypto";
import type { Credentials } from "./credentials.js";

/** The principal that an `Authorization` header proves, if it proves one. */
export function basicPrincipal(header: string | undefined, credentials: Credentials): string | undefined {
  const claim = basicClaim(header);
  if (!claim) return undefined;
  const given = digest(claim.secret);
  // Digests are of one length, and a secret that is not there is compared too, so the time taken tells nothing.
  const matches = credentials.filter((secrets) => {
    const secret = secrets.get(claim.principal);
    return timingSafeEqual(given, digest(secret ?? "")) && secret !== undefined;
  });
  return matches.length > 0 ? claim.principal : undefined;
}

export function basicClaim(header: string | undefined): { principal: string; secret: Buffer } | undefined {
  const [, encoded = ""] = /^Basic +([A-Za-z0-9+/]+=*)$/i.exec(header ?? "") ?? [];
  const decoded = Buffer.from(encoded, "base64");
  const colon = decoded.indexOf(":");
  if (colon === -1) return undefined;
  return { principal: decoded.toString("utf8", 0, colon), secret: decoded.subarray(colon + 1) };
}

function digest(secret: string | Uint8Array): Buffer {
  return createHash("sha256").update(secret).digest();
}
