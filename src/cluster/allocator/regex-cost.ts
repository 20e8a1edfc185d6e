/** Compiling cannot be interrupted, and a short pattern can take seconds, so its cost is read off its text first. */

const COUNTED_REPEAT = /\{(?<least>\d+)(?:,(?<most>\d*))?\}/u;
const QUOTED = /\\Q.*?(?:\\E|$)/su;
const CLASS = /\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]\\])*\]?/su;
const ESCAPE = /\\[pPx]\{[^}]*\}?|\\./su;
const FLAGS = /\(\?[a-zA-Z-]*\)/u;
const TOKEN = new RegExp(
  [COUNTED_REPEAT, FLAGS, QUOTED, CLASS, ESCAPE, /./su].map((part) => part.source).join("|"),
  "gsu",
);

/** A repeat that follows one of these applies to what came before it. */
const TRANSPARENT = /^(?:\(\?.*|\\Q\\E|[*+?])$/;

/** Copying the table behind `\pL` takes about as long as making this many instructions. */
const UNICODE_CLASS_COST = 64;

/** Under `(?i)`, every character of a range is folded, and this many take as long as one instruction. */
const FOLDS_PER_INSTRUCTION = 32;

/** About how long the pattern takes to compile, counted in instructions. It errs on the high side. */
export function compilationCost(pattern: string): number {
  const unicodeClasses = pattern.match(/\\[pP]/g)?.length ?? 0;
  return expandedSize(pattern) + unicodeClasses * UNICODE_CLASS_COST + foldingCost(pattern);
}

/** The number of tokens once every counted repeat is written out. */
function expandedSize(pattern: string): number {
  const groupStarts: number[] = [];
  let size = 0;
  let operandSize = 0;
  for (const { 0: token, groups } of pattern.matchAll(TOKEN)) {
    if (TRANSPARENT.test(token)) continue;
    if (groups?.least !== undefined) {
      const copies = Math.max(1, Number(groups.most || groups.least));
      size += operandSize * (copies - 1);
      operandSize *= copies;
    } else if (token === "(") groupStarts.push(size++);
    else if (token === ")") operandSize = size - (groupStarts.pop() ?? 0);
    else {
      size += token.startsWith("\\Q") ? token.length : 1;
      operandSize = 1;
    }
  }
  return size;
}

function foldingCost(pattern: string): number {
  if (!/\(\?[a-zA-Z]*i/.test(pattern)) return 0;
  let folds = 0;
  for (const [, hex, character] of pattern.matchAll(/-(?:\\x\{([\da-fA-F]+)\}|\\?(\P{ASCII}))/gu)) {
    folds += hex === undefined ? (character?.codePointAt(0) ?? 0) : Number.parseInt(hex, 16);
  }
  return folds / FOLDS_PER_INSTRUCTION;
}
