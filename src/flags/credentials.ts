/** Value types for files of secrets. No error here repeats any of a file's text but a principal. */
import { visit } from "jsonc-parser";
import { parseJsonText } from "./json-text.js";
import type { ValueType } from "./values.js";

export interface Credential {
  readonly principal: string;
  readonly secret: string;
}

const SECOND_SECRET = "In --credentials, a second secret is a second entry for its principal";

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
  if (/^\s*[{[]/m.test(text)) {
    const parsed = parseJsonText(text);
    refuseRepeatedKeys(text);
    return convert(parsed);
  }
  return text.split("\n").flatMap((line, index) => {
    const [principal, secret, ...rest] = line.trim().split(/\s+/);
    if (!principal || principal.startsWith("#")) return [];
    if (secret === undefined || rest.length > 0) {
      throw new Error(
        `line ${index + 1} must be a principal, a space and a secret. Use JSON for any with spaces. ${SECOND_SECRET}`,
      );
    }
    return [{ principal, secret }];
  });
}

/** JSON keeps only the last, which would lock out whoever has the first secret. */
function refuseRepeatedKeys(text: string): void {
  const objects: Set<string>[] = [];
  visit(text, {
    onObjectBegin: () => void objects.push(new Set()),
    onObjectEnd: () => void objects.pop(),
    onObjectProperty(key, _offset, _length, line) {
      if (objects.at(-1)?.has(key) && ["credentials", "principal", "secret"].includes(key))
        throw new Error(`line ${line + 1} has "${key}" for the second time in one object. ${SECOND_SECRET}`);
      objects.at(-1)?.add(key);
    },
  });
}

export function credentialFrom(parsed: unknown, place: string): Credential {
  const { principal, secret } = Object(parsed) as Record<string, unknown>;
  if (typeof principal !== "string" || principal === "") {
    throw new Error(`${place} needs a "principal" that is a string, and not empty`);
  }
  if (typeof secret !== "string" || secret === "") {
    throw new Error(`${place} needs a "secret" that is a string, and not empty. ${SECOND_SECRET}`);
  }
  return { principal, secret };
}
