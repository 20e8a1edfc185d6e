/** Parses a flag's JSON. An error gives the line and column, and never the text, which may hold a secret. */
export function parseJsonText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    if (text.trim() === "") throw new Error("expected JSON, but it is empty");
    const offset = longestValidStart(text);
    if (offset >= text.trimEnd().length)
      throw new Error("expected JSON, but it ends too soon: add what closes it");
    const lines = text.slice(0, offset).split("\n");
    const place = `line ${lines.length}, column ${(lines.at(-1) ?? "").length + 1}`;
    throw new Error(`expected JSON, but at ${place} ${mistakeAt(text, offset)}`);
  }
}

function mistakeAt(text: string, offset: number): string {
  const found = text.charAt(offset);
  if ("]}".includes(found) && text.slice(0, offset).trimEnd().endsWith(",")) {
    return "a comma comes before the closing bracket: remove it";
  }
  if ("/#".includes(found)) return "a comment starts, and JSON has none: remove it";
  if ("'‘’“”".includes(found)) return 'the quote is of the wrong kind: use "';
  if (/[^\S \t\n\r]/.test(found)) return "is an unusual kind of space: use a plain one";
  return "it goes wrong: look there for a missing comma, quote or bracket";
}

/** `JSON.parse` gives a position for only some mistakes, so this finds it by halving. */
function longestValidStart(text: string): number {
  let [valid, invalid] = [0, text.length + 1];
  while (invalid - valid > 1) {
    const middle = Math.floor((valid + invalid) / 2);
    if (canGoOn(text.slice(0, middle))) valid = middle;
    else invalid = middle;
  }
  return valid;
}

function canGoOn(start: string): boolean {
  try {
    JSON.parse(start);
    return true;
  } catch (error) {
    const { message } = error as SyntaxError;
    const position = / JSON at position (\d+)( \(.*\))?$/.exec(message)?.[1];
    return message === "Unexpected end of JSON input" || Number(position) >= start.length;
  }
}
