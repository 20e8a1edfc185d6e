import { resolve } from "node:path";
import { withoutFileScheme } from "../flags/file.js";
import { parseFlags } from "../flags/parse.js";
import { fromArguments } from "../flags/sources.js";
import type { FlagTable } from "../flags/table.js";
import { MASTER_FLAGS } from "../master/flags.js";
import { preflight } from "../migration/preflight/preflight.js";
import { openFileLimit } from "../system/open-files.js";
import type { Command } from "./command.js";
import { SOURCE } from "./import.js";
import { JSON_OUTPUT } from "./operate/command.js";
import { EXIT } from "./operate/exit.js";
import { print, printJson } from "./operate/print.js";

const FLAGS = { settings: { ...SOURCE, json: JSON_OUTPUT }, variablePrefix: false } satisfies FlagTable;

export const command: Command = {
  usage: "preflight --from=URL [FLAGS] [-- MASTER_FLAGS]",
  description:
    "Says what a move from this Mesos master would mean, and prints the command to start Holdfast with. It only reads.\n" +
    "Run it on that master's machine. Flags after -- are checked too, and take the place of Mesos's.",
  example: "holdfast preflight --from=10.0.0.5:5050 -- --acls=/etc/mesos/acls.json",
  flags: FLAGS,
  async run(args) {
    const end = args.includes("--") ? args.indexOf("--") : args.length;
    const { from, credential, json, flags: given } = parseFlags(FLAGS, args.slice(0, end)).config;
    const own = new Map(
      Array.from(fromArguments(MASTER_FLAGS, args.slice(end)), ([{ name }, { text }]) => [name, text]),
    );
    const credentialFile = given.credential && resolve(withoutFileScheme(given.credential));
    const { findings, flags } = await preflight({
      from,
      credential,
      credentialFile,
      own,
      openFileLimit: openFileLimit(),
    });
    const words = Array.from(flags, ([name, value]) => `--${name}=${value}`);
    if (json) printJson({ ...findings, command: ["holdfast", "master", ...words] });
    else {
      const section = (heading: string, lines: readonly string[]) => [
        `${heading}${lines.length > 0 ? ":" : ": none"}`,
        ...lines.map((line) => `- ${line}`),
        "",
      ];
      print(
        ...section("Blockers", findings.blockers),
        ...section("What this cluster would meet", findings.differences),
        ...section("What could not be seen", findings.unseen),
        "Start Holdfast with:",
        ...["holdfast master", ...words.map((word) => `  ${forShell(word)}`)].map((line, index) =>
          index < words.length ? `${line} \\` : line,
        ),
      );
    }
    return findings.blockers.length > 0 ? EXIT.blocked : 0;
  },
};

function forShell(word: string): string {
  return /^[\w=:,./%@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}
