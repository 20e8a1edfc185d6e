import { addTo } from "../collections/sets.js";
import { isSwitch } from "../flags/table.js";
import { FatalError } from "../system/errors.js";
import type { Command } from "./command.js";

type Commands = ReadonlyMap<string, { load(): Promise<Command> }>;

/** Each is given `_holdfast_words`, and leaves the names of files to the shell. */
const HOOKS = new Map([
  [
    "bash",
    `_holdfast() {
  [[ $2 == = || $3 == = || " \${COMP_WORDS[*]:0:COMP_CWORD} " == *" -- "* ]] && return
  local before=("\${COMP_WORDS[@]:0:COMP_CWORD}")
  COMPREPLY=($(compgen -W "$(_holdfast_words "\${before[1]-}" "\${before[2]-}")" -- "$2"))
  [[ \${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}
complete -o default -F _holdfast holdfast`,
  ],
  [
    "zsh",
    `_holdfast() {
  local -a before=("\${(@)words[1,CURRENT-1]}")
  if (( \${before[(I)--]} )) || compset -P 1 '--*='; then _files; return; fi
  local -a all=($(_holdfast_words "$before[2]" "$before[3]"))
  compadd -S '' -- \${(M)all:#*=}
  compadd -- \${all:#*=}
}
compdef _holdfast holdfast`,
  ],
]);

export function completionOf(commands: Commands): Command {
  return {
    usage: "completion SHELL",
    description: "Prints a script with which bash or zsh completes the commands and their flags.",
    example: "source <(holdfast completion bash)",
    flags: { settings: {}, variablePrefix: false },
    async run([shell = "", extra]) {
      const hook = HOOKS.get(shell);
      if (!hook || extra !== undefined) throw new FatalError("Name the shell: bash or zsh.");
      const cases = Array.from(await wordsAfter(commands), ([before, words]) => {
        const pattern = before.includes(" ") ? `"${before}"` : `"${before} "*`;
        return `    ${pattern}) echo "${[...words].join(" ")}" ;;`;
      });
      console.log(["_holdfast_words() {", '  case "$1 $2" in', ...cases, "  esac", "}", hook].join("\n"));
      return 0;
    },
  };
}

/** What may follow each beginning. The longest come first, since a shell takes the first that matches. */
async function wordsAfter(commands: Commands): Promise<[string, Set<string>][]> {
  const words = new Map<string, Set<string>>();
  for (const [name, { load }] of commands) {
    const [first = "", second] = name.split(" ");
    addTo(words, "", first);
    if (second) addTo(words, first, second);
    addTo(words, name, "--help");
    for (const setting of Object.values((await load()).flags.settings))
      addTo(words, name, `--${setting.name}${isSwitch(setting) ? "" : "="}`);
  }
  return [...words].sort(([a], [b]) => b.length - a.length);
}
