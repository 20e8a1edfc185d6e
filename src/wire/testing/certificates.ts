/** Authorities and certificates, made afresh by the openssl program. */
import { execFileSync, spawnSync } from "node:child_process";
import { join } from "node:path";

/** Under CI a missing program fails the tests. */
export const lacksOpenssl = !process.env.CI && spawnSync("openssl", ["version"]).error !== undefined;
if (lacksOpenssl) console.warn("Skipping the TLS tests: install openssl.");

export interface Certificate {
  readonly key: string;
  readonly cert: string;
}

export interface CertificateOptions {
  /** Without one it signs itself, and is an authority. */
  readonly issuer?: Certificate;
  /** Such as `DNS:localhost,IP:127.0.0.1`. Without any it is an authority. */
  readonly names?: string;
  readonly isRsa?: boolean;
}

export function makeCertificate(dir: string, name: string, options: CertificateOptions = {}): Certificate {
  const { issuer, names, isRsa } = options;
  const files = { key: join(dir, `${name}.key`), cert: join(dir, `${name}.crt`) };
  const args = [
    ...["req", "-x509", "-config", "/dev/null", "-nodes", "-days", "2", "-subj", `/CN=${name}`],
    ...["-keyout", files.key, "-out", files.cert],
    ...(isRsa ? ["-newkey", "rsa:2048"] : ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]),
    ...(issuer ? ["-CA", issuer.cert, "-CAkey", issuer.key] : []),
    ...["-addext", names ? `subjectAltName=${names}` : "basicConstraints=critical,CA:TRUE"],
  ];
  execFileSync("openssl", args, { stdio: "pipe" });
  return files;
}

/** The variables that turn TLS on. The keys of `settings` are without their prefix. */
export function tlsVariables(own: Certificate | undefined, settings: Readonly<Record<string, string>> = {}) {
  const all = { ENABLED: "true", ...(own && { KEY_FILE: own.key, CERT_FILE: own.cert }), ...settings };
  return Object.fromEntries(Object.entries(all).map(([name, value]) => [`LIBPROCESS_SSL_${name}`, value]));
}
