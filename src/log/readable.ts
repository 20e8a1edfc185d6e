/** Fields that every record has, which a line shows in its own way or not at all. */
const STANDARD_FIELDS = new Set(["time", "level", "program", "msg"]);

/** Turns one JSON log record into a line for a person: `10:04:05.123 INFO  master  Text  key=value`. */
export function readableLine(record: string): string {
  const fields: Record<string, unknown> = JSON.parse(record);
  const time = new Date(String(fields.time));
  const clock = `${time.toTimeString().slice(0, 8)}.${String(time.getMilliseconds()).padStart(3, "0")}`;
  const details = Object.entries(fields)
    .filter(([key]) => !STANDARD_FIELDS.has(key))
    .map(([key, value]) => `${key}=${readableValue(value)}`);
  const parts = [
    `${clock} ${String(fields.level).toUpperCase().padEnd(5)}`,
    fields.program,
    fields.msg,
    details.join(" "),
  ];
  return `${printable(parts.filter(Boolean).join("  "))}\n`;
}

function readableValue(value: unknown): string {
  return typeof value === "string" && /^[^\s"=]+$/.test(value) ? value : JSON.stringify(value);
}

/** Escapes control characters, so that a name chosen by a framework cannot drive a terminal, or forge or reverse a line. */
export function printable(text: string): string {
  return text.replace(
    /[\p{Cc}\p{Bidi_Control}]/gu,
    (control) => `\\u${control.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}
