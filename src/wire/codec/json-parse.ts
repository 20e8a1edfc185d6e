/** `JSON.parse`, with bounds and with exact large integers. */
import { WireError } from "../errors.js";
import { MAX_DEPTH, maxObjectsIn, TOO_DEEP, TOO_MANY_OBJECTS } from "./limits.js";

/** A message inside a list takes two levels of JSON. */
const MAX_JSON_DEPTH = 2 * MAX_DEPTH;

const NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const NUMBER_CHARACTERS = /[-+.\deE]+/y;
/** No 64-bit integer has more digits, and making a bigint of a very long literal is slow. */
const EXACT_INTEGER = /^-?\d{1,20}$/;

const QUOTE = 0x22;
const BACKSLASH = 0x5c;

interface LargeNumber {
  readonly start: number;
  readonly end: number;
  readonly value: number | bigint;
}

/** Integers beyond 2^53 come back as bigints. Throws `WireError` for bad input. */
export function parseJson(text: string): unknown {
  const largeNumbers = scan(text);
  try {
    return largeNumbers.length === 0 ? JSON.parse(text) : parseWithStandIns(text, largeNumbers);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    throw new WireError(`Invalid JSON: ${error.message.replace(/\s+/g, " ")}. Send one whole JSON value.`);
  }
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
    const character = text.charAt(at);
    if (character === '"') {
      at = closingQuoteAfter(text, at);
    } else if (character === "{" || character === "[") {
      if (++depth > MAX_JSON_DEPTH) throw new WireError(`Invalid JSON: it ${TOO_DEEP}`);
      objectsLeft--;
    } else if (character === "}" || character === "]") {
      depth--;
    } else if (character === "-" || (character >= "0" && character <= "9")) {
      NUMBER_CHARACTERS.lastIndex = at;
      NUMBER_CHARACTERS.test(text);
      const end = NUMBER_CHARACTERS.lastIndex;
      const value = parseJsonNumber(text.slice(at, end));
      if (value !== undefined && isLarge(value)) largeNumbers.push({ start: at, end, value });
      at = end - 1;
    }
    if (objectsLeft < largeNumbers.length) throw new WireError(`Invalid JSON: it ${TOO_MANY_OBJECTS}`);
  }
  return largeNumbers;
}

function closingQuoteAfter(text: string, opening: number): number {
  let at = opening + 1;
  while (at < text.length && text.charCodeAt(at) !== QUOTE) at += text.charCodeAt(at) === BACKSLASH ? 2 : 1;
  return at;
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
