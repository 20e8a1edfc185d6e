import { type Credential, credentialFrom, readCredentials, secretFile } from "../../flags/credentials.js";

/** Each principal's secret. */
export type Credentials = ReadonlyMap<string, string>;

/** The value of `--credentials`. */
export const credentials = secretFile<Credentials>((text) => {
  const secrets = new Map<string, string>();
  for (const { principal, secret } of readCredentials(text, listFrom)) {
    if ((secrets.get(principal) ?? secret) !== secret) {
      throw new Error(`the principal ${JSON.stringify(principal)} has two secrets. Keep one`);
    }
    secrets.set(principal, secret);
  }
  if (secrets.size === 0) throw new Error("it has no credentials. Add at least one");
  return secrets;
});

function listFrom(parsed: unknown): Credential[] {
  const { credentials: list } = Object(parsed) as Record<string, unknown>;
  if (!list) throw new Error('expected {"credentials": [{"principal": "…", "secret": "…"}]}');
  return [list].flat().map((item, index) => credentialFrom(item, `credentials[${index}]`));
}
