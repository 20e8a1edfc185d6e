/** Value types for files of secrets. No error here repeats any of a file's text but a principal. */
import { parseJsonText } from "./json-text.js";
import type { ValueType } from "./values.js";

export interface Credential {
  readonly principal: string;
  readonly secret: string;
}

/** A file with one credential: `{"principal": …, "secret": …}`, or one line of the old format. */
export const credential: ValueType<Credential> = secretFile((text) => {
  const [only, ...rest] = readCredentials(text, (parsed) => [credentialFrom(parsed, "the credential")]);
  if (!only || rest.length > 0) throw new Error("expected exactly one principal with its secret");
  return only;
});

export function secretFile<T>(parse: (text: string) => T): ValueType<T> {
  return { placeholder: "PATH", files: "secret", parse };
}

/** Reads JSON through `convert`, or else the old format: a principal and its secret on each line. */
export function readCredentials(text: string, convert: (parsed: unknown) => Credential[]): Credential[] {
  // JSON behind a comment or a title must be reported as JSON, not taken for principals named `{`.
  if (/^\s*[{[]/m.test(text)) return convert(parseJsonText(text));
  return text.split("\n").flatMap((line, index) => {
    const [principal, secret, ...rest] = line.trim().split(/\s+/);
    if (!principal || principal.startsWith("#")) return [];
    if (secret === undefined || rest.length > 0) {
      throw new Error(
        `line ${index + 1} must be a principal, a space and a secret. Use JSON for any with spaces`,
      );
    }
    return [{ principal, secret }];
  });
}

export function credentialFrom(parsed: unknown, place: string): Credential {
  const { principal, secret } = Object(parsed) as Record<string, unknown>;
  if (typeof principal !== "string" || principal === "") {
    throw new Error(`${place} needs a "principal" that is a string, and not empty`);
  }
  if (typeof secret !== "string" || secret === "") {
    throw new Error(`${place} needs a "secret" that is a string, and not empty`);
  }
  return { principal, secret };
}
