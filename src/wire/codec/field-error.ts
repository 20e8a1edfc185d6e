import { WireError } from "../errors.js";
import type { Field, MessageType } from "../schema.js";

/** Enough to recognise a value without echoing a large input. */
const MAX_QUOTED_LENGTH = 60;

/** A problem with one value. It learns its path as it rises through the messages that hold the value. */
export class FieldError extends Error {
  path = "";
}

export function missingField(): FieldError {
  return new FieldError("is required but missing. Set it.");
}

export function wrongValue(expected: string, value: unknown): FieldError {
  return new FieldError(`must be ${expected}, but is ${describe(value)}.`);
}

/** Adds a field, a list index or a map key to the front of the error's path. */
export function within(step: Field | number | string, error: unknown): unknown {
  if (error instanceof FieldError) {
    error.path = (typeof step === "object" ? `.${step.name}` : `[${describe(step)}]`) + error.path;
  }
  return error;
}

export function toWireError(type: MessageType, error: unknown): unknown {
  if (!(error instanceof FieldError)) return error;
  const subject = error.path === "" ? "the message" : `'${error.path.slice(1)}'`;
  return new WireError(`Invalid ${type.name}: ${subject} ${error.message}`);
}

export function describe(value: unknown): string {
  if (typeof value === "string") {
    return JSON.stringify(
      value.length > MAX_QUOTED_LENGTH ? `${value.slice(0, MAX_QUOTED_LENGTH)}...` : value,
    );
  }
  if (Array.isArray(value)) return "a list";
  return typeof value === "object" && value !== null ? "an object" : String(value);
}
