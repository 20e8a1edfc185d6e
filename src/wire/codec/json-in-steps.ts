/** Reads a large JSON message a piece at a time, with the same result as `fromJson`. */
import { WireError } from "../errors.js";
import type { AnyMessage, Field, MessageType } from "../schema.js";
import { tryReadJson } from "./compiled/json-reader.js";
import { toWireError, within } from "./field-error.js";
import { closingQuoteAfter, parseJson } from "./json-parse.js";
import { readField, readJson } from "./json-reader.js";
import { maxObjectsIn, TOO_MANY_OBJECTS } from "./limits.js";
import { checkPresence } from "./values.js";

type Steps<Result> = Generator<void, Result>;

/** About a millisecond of work. */
const PIECE_LENGTH = 32 * 1024;
const ITEMS_PER_STEP = 32;

/** Each level looks through the text again. The long lists of real calls are within six. */
const MAX_LEVELS = 10;

/** The lists and objects that were put together from pieces. */
const assembled = new WeakSet<object>();

export function* fromJsonInSteps<T>(type: MessageType<T>, text: string): Steps<T> {
  const parsed = yield* parse(text.trim(), MAX_LEVELS);
  try {
    return (yield* read(type, parsed)) as T;
  } catch (error) {
    throw toWireError(type, error);
  }
}

function* parse(text: string, levels: number): Steps<unknown> {
  const brackets = `${text[0]}${text.at(-1)}`;
  if (text.length <= PIECE_LENGTH || levels === 0 || (brackets !== "[]" && brackets !== "{}"))
    return parseJson(text);
  const [open, close] = brackets;
  const whole: object = open === "[" ? [] : Object.create(null);
  const add = (part: unknown) =>
    Array.isArray(whole) ? whole.push(...(part as unknown[])) : Object.assign(whole, part);
  const pieces = yield* piecesOf(text);
  for (const piece of pieces) {
    if (piece.trim() === "" && pieces.length > 1)
      throw new WireError("Invalid JSON: a comma has no value beside it.");
    if (piece.length <= PIECE_LENGTH || piece.trim() === "") add(parseJson(open + piece + close));
    else if (open === "[") add([yield* parse(piece.trim(), levels - 1)]);
    else {
      const valueAt = piece.indexOf(":", closingQuoteAfter(piece, piece.indexOf('"'))) + 1;
      const [key = ""] = Object.keys(parseJson(`{${piece.slice(0, valueAt)}0}`) as object);
      add({ [key]: yield* parse(piece.slice(valueAt).trim(), levels - 1) });
    }
    yield;
  }
  assembled.add(whole);
  return whole;
}

/** Cuts what is between the brackets at commas. Each piece is short, or else is a single member. */
function* piecesOf(text: string): Steps<string[]> {
  const pieces: string[] = [];
  let [pieceAt, memberAt, depth, restAt] = [1, 1, 0, PIECE_LENGTH];
  let objectsLeft = maxObjectsIn(text.length);
  for (let at = 1; at < text.length; at++) {
    const character = text[at];
    if (character === '"') at = closingQuoteAfter(text, at);
    else if (at === text.length - 1 || (character === "," && depth === 0)) {
      if (at - pieceAt > PIECE_LENGTH && memberAt > pieceAt) {
        pieces.push(text.slice(pieceAt, memberAt - 1));
        pieceAt = memberAt;
      }
      memberAt = at + 1;
    } else if (character === "]" || character === "}") depth--;
    else if (character === "[" || character === "{") {
      depth++;
      if (--objectsLeft < 0) throw new WireError(`Invalid JSON: it ${TOO_MANY_OBJECTS}`);
    }
    if (at < restAt) continue;
    restAt = at + 8 * PIECE_LENGTH;
    yield;
  }
  return [...pieces, text.slice(pieceAt, -1)];
}

function* read(type: MessageType, json: unknown): Steps<AnyMessage> {
  if (!isAssembled(json) || Array.isArray(json) || type.holdsItself)
    return tryReadJson(type, json) ?? readJson(type, json);
  const message: AnyMessage = {};
  for (const field of type.fields) {
    try {
      const value = yield* readMember(field, json[field.name]);
      checkPresence(type, field, message, value);
      if (value !== undefined) message[field.name] = value;
    } catch (error) {
      throw within(field, error);
    }
  }
  return message;
}

function* readMember(field: Field, json: unknown): Steps<unknown> {
  const { type, label } = field;
  const isMessage = typeof type !== "string" && type.kind === "message";
  if (!isAssembled(json) || label === "map") return readField(field, json, 0);
  if (label !== "repeated") return isMessage ? yield* read(type, json) : readField(field, json, 0);
  if (!Array.isArray(json)) return readField(field, json, 0);
  const single = { ...field, label: "optional" } as const;
  const list: unknown[] = [];
  for (const [index, item] of json.entries()) {
    try {
      if (Array.isArray(item))
        for (const inner of (readField(field, item, 1) ?? []) as unknown[]) list.push(inner);
      else {
        const value = isMessage && item !== null ? yield* read(type, item) : readField(single, item, 0);
        if (value !== undefined) list.push(value);
      }
    } catch (error) {
      throw within(index, error);
    }
    if (index % ITEMS_PER_STEP === 0) yield;
  }
  return list.length > 0 ? list : undefined;
}

function isAssembled(json: unknown): json is Record<string, unknown> {
  return typeof json === "object" && json !== null && assembled.has(json);
}
