import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { AGENT_FLAGS } from "../agent/flags.js";
import { type FlagTable, flagsOf } from "../flags/table.js";
import { MASTER_FLAGS } from "../master/flags.js";
import { COMMANDS } from "./commands.js";
import { command as importer } from "./import.js";
import { command as local } from "./local.js";
import { command as registry } from "./registry.js";
import { command as run } from "./run.js";

function section(page: string, heading: string): string[] {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8");
  return (text.split("\n## ").find((part) => part.startsWith(`${heading}\n`)) ?? "").split("\n");
}

test.each<[string, string, FlagTable]>([
  ["configuration.md", "Master", MASTER_FLAGS],
  ["configuration.md", "Agent", AGENT_FLAGS],
  ["cli.md", "holdfast local", local.flags],
  ["cli.md", "holdfast run", run.flags],
  ["cli.md", "holdfast import", importer.flags],
  ["cli.md", "holdfast registry", registry.flags],
])("docs/%s lists under %s exactly the flags there are, with their defaults", (page, heading, table) => {
  const rows = section(page, heading)
    .filter((line) => line.startsWith("| `--"))
    .map((line) => line.slice(2).replaceAll("\\|", "|").split(" | "));
  const listed = rows.flatMap(([names = ""]) => names.match(/(?<=`--)\w+/g) ?? []);
  const actual = flagsOf(table).flatMap(({ name, alias }) => (alias ? [name, alias] : [name]));
  expect(listed.sort()).toEqual(actual.sort());

  for (const setting of Object.values(table.settings)) {
    const [, shown] = rows.find(([names]) => names?.startsWith(`\`--${setting.name}\``)) ?? [];
    expect(shown, setting.name).toBe(
      setting.default ? `\`${setting.default}\`` : setting.required ? "required" : "",
    );
  }
});

test("docs/cli.md lists every other command with exactly its flags, and each has an example of its own", async () => {
  const rows = section("cli.md", "Commands for a running cluster");
  for (const [name, { load }] of COMMANDS) {
    const { usage, example, flags } = await load();
    expect(example).toContain(`holdfast ${name}`);
    if (["local", "run", "master", "agent", "import", "registry"].includes(name)) continue;
    const row = rows.find((line) => line.startsWith(`| \`${usage.replace(" [FLAGS]", "")}\` |`));
    const listed =
      row
        ?.split(" | ")
        .at(-1)
        ?.match(/(?<=`--)\w+/g) ?? [];
    expect([...listed, "master", "credential"], name).toEqual(flagsOf(flags).map((flag) => flag.name));
  }
});
