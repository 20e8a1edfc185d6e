import type { FlagTable, Setting, Unsupported } from "./table.js";

const LINE_CHARS = 100;

/** The flags part of a command's `--help`. */
export function describeFlags(table: FlagTable): string {
  const sections = [
    ["Flags:", ...Object.values(table.settings).map(describeSetting)].join("\n"),
    listUnsupported(table, "ignored", "Mesos flags that are accepted, and have no effect:"),
    listUnsupported(table, "refused", "Mesos flags that stop the start:"),
  ];
  const prefix = table.variablePrefix ?? "MESOS_";
  if (prefix !== false) {
    sections.push(`Any --some_flag can also be set as ${prefix}SOME_FLAG, or read from a file:///path.`);
  }
  return sections.filter((section) => section !== "").join("\n\n");
}

function describeSetting(entry: Setting<unknown>): string {
  const usage = entry.type.isSwitch ? `--[no-]${entry.name}` : `--${entry.name}=${entry.type.placeholder}`;
  const notes = [
    entry.help,
    entry.required && "Required.",
    entry.default && `Default: ${entry.default}.`,
    entry.alias && `Also --${entry.alias}.`,
    entry.variables && `Also set by ${entry.variables.join(" or ")}.`,
  ];
  return `  ${usage}\n${wrap(notes.filter(Boolean).join(" "), "      ")}`;
}

function listUnsupported(table: FlagTable, kind: Unsupported["kind"], heading: string): string {
  const names = (table.unsupported ?? [])
    .filter((entry) => entry.kind === kind)
    .map(({ name }) => `--${name}`);
  return names.length === 0 ? "" : `${heading}\n${wrap(names.join(" "), "  ")}`;
}

function wrap(paragraph: string, indent: string): string {
  const lines: string[] = [];
  for (const word of paragraph.split(" ")) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + word.length < LINE_CHARS)
      lines[lines.length - 1] = `${last} ${word}`;
    else lines.push(indent + word);
  }
  return lines.join("\n");
}
