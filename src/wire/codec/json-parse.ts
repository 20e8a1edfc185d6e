/** `JSON.parse`, with bounds and with exact large integers. */
import { WireError } from "../errors.js";
import { MAX_DEPTH, maxObjectsIn, TOO_DEEP, TOO_MANY_OBJECTS } from "./limits.js";

/** A message inside a list takes two levels of JSON. */
const MAX_JSON_DEPTH = 2 * MAX_DEPTH;

const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
/** No 64-bit integer has more digits, and making a bigint of a very long literal is slow. */
const EXACT_INTEGER = /^-?\d{1,20}$/;
/** 2^53 has one more. */
const ALWAYS_EXACT_DIGITS = 15;

const STRING_OR_BARE_WORD = /"[^"\\]*(?:\\.[^"\\]*)*"?|(?<![\w.])(?:Infinity|NaN)(?![\w.])/gs;
const BARE_WORDS = new Map([
  ["Infinity", "1e999"],
  ["NaN", '"NaN"'],
]);

const QUOTE = 0x22;
const PLUS = 0x2b;
const MINUS = 0x2d;
const POINT = 0x2e;
const OPEN_BRACKET = 0x5b;
const BACKSLASH = 0x5c;
const CLOSE_BRACKET = 0x5d;
const OPEN_BRACE = 0x7b;
const CLOSE_BRACE = 0x7d;

interface LargeNumber {
  readonly start: number;
  readonly end: number;
  readonly value: number | bigint;
}

/** Integers beyond 2^53 come back as bigints. Throws `WireError` for bad input. */
export function parseJson(given: string): unknown {
  const text = withoutBareWords(given);
  const largeNumbers = scan(text);
  try {
    return largeNumbers.length === 0 ? JSON.parse(text) : parseWithStandIns(text, largeNumbers);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new WireError(`Invalid JSON: ${error.message.replace(/\s+/g, " ")}. Send one whole JSON value.`);
  }
}

/** `JSON.parse` for what Mesos wrote. */
export function parseMesosJson(text: string) {
  return JSON.parse(withoutBareWords(text));
}

/** Mesos writes a limit that is infinite as `Infinity`, which is not JSON. A number too large to hold is read as that. */
function withoutBareWords(text: string): string {
  if (!text.includes("Infinity") && !text.includes("NaN")) return text;
  return text.replace(STRING_OR_BARE_WORD, (found) => BARE_WORDS.get(found) ?? found);
}

/** The value of a JSON number, or undefined if the text is not one. */
export function parseJsonNumber(literal: string): number | bigint | undefined {
  if (!NUMBER.test(literal)) return undefined;
  const number = Number(literal);
  return isLarge(number) && EXACT_INTEGER.test(literal) ? BigInt(literal) : number;
}

function isLarge(value: number | bigint): boolean {
  return Math.abs(Number(value)) > Number.MAX_SAFE_INTEGER;
}

/** Enforces the bounds before anything is built, and finds the numbers that `JSON.parse` might round. */
function scan(text: string): LargeNumber[] {
  const largeNumbers: LargeNumber[] = [];
  let objectsLeft = maxObjectsIn(text.length);
  let depth = 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) {
      at = closingQuoteAfter(text, at);
    } else if (code === OPEN_BRACE || code === OPEN_BRACKET) {
      if (++depth > MAX_JSON_DEPTH) throw new WireError(`Invalid JSON: it ${TOO_DEEP}`);
      objectsLeft--;
    } else if (code === CLOSE_BRACE || code === CLOSE_BRACKET) {
      depth--;
    } else if (code === MINUS || isDigit(code)) {
      const end = endOfNumber(text, at);
      const value = mayBeLarge(text, at, end) ? parseJsonNumber(text.slice(at, end)) : undefined;
      if (value !== undefined && isLarge(value)) largeNumbers.push({ start: at, end, value });
      at = end - 1;
    }
    if (objectsLeft < largeNumbers.length) throw new WireError(`Invalid JSON: it ${TOO_MANY_OBJECTS}`);
  }
  return largeNumbers;
}

export function closingQuoteAfter(text: string, opening: number): number {
  let at = opening + 1;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (code === QUOTE) break;
    if (code === BACKSLASH) at++;
  }
  return at;
}

function endOfNumber(text: string, start: number): number {
  let at = start + 1;
  for (; at < text.length; at++) {
    const code = text.charCodeAt(at);
    if (!(isDigit(code) || code === POINT || isExponent(code) || code === MINUS || code === PLUS)) break;
  }
  return at;
}

function mayBeLarge(text: string, start: number, end: number): boolean {
  if (end - start > ALWAYS_EXACT_DIGITS) return true;
  for (let at = start; at < end; at++) if (isExponent(text.charCodeAt(at))) return true;
  return false;
}

function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

function isExponent(code: number): boolean {
  return code === 0x45 || code === 0x65;
}

/**
 * Node 20 does not show a reviver the source of a number. So the nth large number is replaced by n * 2^53,
 * which survives parsing and which no number left in the text can equal.
 */
function parseWithStandIns(text: string, largeNumbers: readonly LargeNumber[]): unknown {
  let rewritten = "";
  let copiedUpTo = 0;
  for (const [index, { start, end }] of largeNumbers.entries()) {
    // The space keeps a stand-in from joining what comes before it into a token that was not there.
    rewritten += `${text.slice(copiedUpTo, start)} ${(index + 1) * 2 ** 53}`;
    copiedUpTo = end;
  }
  return JSON.parse(rewritten + text.slice(copiedUpTo), (_key, value: unknown) =>
    typeof value === "number" && isLarge(value) ? largeNumbers[value / 2 ** 53 - 1]?.value : value,
  );
}
