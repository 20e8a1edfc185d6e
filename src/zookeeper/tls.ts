import type { SecureContextOptions } from "node:tls";
import { readAuthorities, readIdentity } from "../flags/tls-files.js";
import { FatalError } from "../system/errors.js";

/** For a `zks://` address. The files are read for each connection, so a renewed certificate needs no restart. */
export function readZooKeeperTls(): SecureContextOptions {
  const [ca, cert, key] = ["CA", "CERT", "KEY"].map((name) => {
    const origin = `HOLDFAST_ZK_${name}_FILE`;
    const text = process.env[origin];
    return text ? { origin, text } : undefined;
  });
  if (!cert !== !key)
    throw new FatalError("Set both HOLDFAST_ZK_CERT_FILE and HOLDFAST_ZK_KEY_FILE, or neither.");
  return { ca: ca && readAuthorities(ca, undefined), ...(key && cert && readIdentity(key, cert)) };
}
