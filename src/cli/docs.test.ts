import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { flagsOf } from "../flags/table.js";
import { COMMANDS } from "./commands.js";

function section(page: string, heading: string): string[] {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), "utf8");
  return (text.split("\n## ").find((part) => part.startsWith(`${heading}\n`)) ?? "").split("\n");
}

const WITH_SECTION = ["local", "preflight", "import", "export", "registry"];
const flagsOfCommand = async (name: string) => (await COMMANDS.get(name)?.load())?.flags;

test.each([
  ["configuration.md", "Master", "master"],
  ["configuration.md", "Agent", "agent"],
  ["run.md", "Flags", "run"],
  ...WITH_SECTION.map((name) => ["cli.md", `holdfast ${name}`, name]),
])("docs/%s lists under %s exactly the flags there are, with their defaults", async (page, heading, name) => {
  const table = await flagsOfCommand(name);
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
    if ([...WITH_SECTION, "run", "master", "agent", "completion"].includes(name)) continue;
    const row = rows.find((line) => line.startsWith(`| \`${usage.replace(" [FLAGS]", "")}\` |`));
    const listed =
      row
        ?.split(" | ")
        .at(-1)
        ?.match(/(?<=`--)\w+/g) ?? [];
    expect([...listed, "master", "credential"], name).toEqual(flagsOf(flags).map((flag) => flag.name));
  }
});
