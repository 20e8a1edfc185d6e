/** The arguments of the older endpoints. */
import { WireError } from "../../../wire/errors.js";
import { fromJsonValue, parseJson } from "../../../wire/json.js";
import type { MessageType } from "../../../wire/schema.js";
import { HttpError } from "../../http/exchange.js";

export function requiredValue(values: URLSearchParams, name: string): string {
  const value = values.get(name);
  if (!value) throw new HttpError(400, `'${name}' is missing. Add ${name}=VALUE.`);
  return value;
}

/** @param what How an error names the text. */
export function parseList<T>(type: MessageType<T>, what: string, text: string): T[] {
  try {
    const parsed = parseJson(text);
    if (Array.isArray(parsed)) return parsed.map((item) => fromJsonValue(type, item));
  } catch (error) {
    throw error instanceof WireError ? new HttpError(400, `${what} is not valid. ${error.message}`) : error;
  }
  throw new HttpError(400, `${what} must be a JSON array, such as [{...}].`);
}
