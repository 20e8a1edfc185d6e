import { type Problem, quote } from "./problem.js";

/** Agents name directories after ids, and this is the longest name that Linux allows. */
const MAX_ID_BYTES = 255;

/** ASCII's control characters, and both path separators. */
const FORBIDDEN_CHARACTERS = /[^ -~\u0080-\uffff]|[/\\]/;

export function validateId(field: string, value: string): Problem {
  if (value === "") return `'${field}' must not be empty`;
  const bytes = Buffer.byteLength(value);
  if (bytes > MAX_ID_BYTES) return `'${field}' is ${bytes} bytes long; shorten it to ${MAX_ID_BYTES}`;
  if (value === "." || value === "..")
    return `'${field}' names a directory, so it must not be ${quote(value)}`;
  return FORBIDDEN_CHARACTERS.test(value)
    ? `'${field}' must have no slash, backslash or control character, but is ${quote(value)}`
    : undefined;
}
