import { type Credential, credentialFrom, readCredentials, secretFile } from "../../flags/credentials.js";

/** Each principal's secret, and then the second secrets of those that have two. Either lets a principal in. */
export type Credentials = readonly ReadonlyMap<string, string>[];

/** The value of `--credentials`. */
export const credentials = secretFile<Credentials>((text) => {
  const [first, second] = [new Map<string, string>(), new Map<string, string>()];
  for (const { principal, secret } of readCredentials(text, listFrom)) {
    const place = [first, second].find((secrets) => (secrets.get(principal) ?? secret) === secret);
    if (!place)
      throw new Error(
        `the principal ${JSON.stringify(principal)} has more than two secrets. Remove the oldest`,
      );
    place.set(principal, secret);
  }
  if (first.size === 0) throw new Error("it has no credentials. Add at least one");
  return [first, second];
});

function listFrom(parsed: unknown): Credential[] {
  const { credentials: list } = Object(parsed) as Record<string, unknown>;
  if (!list) throw new Error('expected {"credentials": [{"principal": "…", "secret": "…"}]}');
  return [list].flat().map((item, index) => credentialFrom(item, `credentials[${index}]`));
}
