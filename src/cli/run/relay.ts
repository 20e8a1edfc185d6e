/** The user's command, under a shell that keeps its output whole on any agent. */
import type { CommandInfo } from "../../wire/generated/mesos.js";

/*
 * An agent gives a task files as its stdout and stderr, and on Linux `>/dev/stdout` opens the file anew, which
 * empties it. So the command writes to pipes, and a `cat` copies each to its file. The shell and the cats
 * outlive the signals of a kill, to pass on the command's last words and its status.
 *
 * A cat ends when its pipe has no writer, but a process that the command left behind may be one. So the shell
 * also leaves once the cat has been seen asleep ten times, as it is only on an empty pipe, or after 1,000 looks.
 */
const relay = (start: string) => `unset HOLDFAST_RELAY
holdfast_path=/usr/bin:/bin:$PATH
[ -f /proc/self/fd/1 ] && PATH=$holdfast_path mkfifo -m 600 stdout.pipe stderr.pipe 2>/dev/null || ${start}
holdfast_signals='HUP INT QUIT TERM USR1 USR2 ALRM'
holdfast_copy() { trap '' $holdfast_signals; PATH=$holdfast_path; exec cat <"$1"; }
holdfast_copy stdout.pipe & holdfast_cats=$!
holdfast_copy stderr.pipe >&2 & holdfast_cats="$holdfast_cats $!"
exec >stdout.pipe 3>stderr.pipe 2>/dev/null
PATH=$holdfast_path rm stdout.pipe stderr.pipe
trap : $holdfast_signals
(${start} 2>&3 3>&-)
status=$? PATH=$holdfast_path
exec >&2 3>&-
for cat in $holdfast_cats; do
  looks=0
  while [ $looks -lt 1000 ] && read -r pid name state rest </proc/$cat/stat && [ "$state" != Z ]; do
    [ "$state" = S ] && looks=$((looks + 100)) || looks=$((looks + 1))
    sleep 0.01
  done
done
exit $status`;

const SHELL_NAME = /^[A-Za-z_]\w*$/;

/** The words and the variables are never part of the script's text. */
export function relayed(words: readonly string[], env: ReadonlyMap<string, string>): CommandInfo {
  const carriers: string[] = [];
  const variables = [...env].map(([name, value], index) => {
    if (SHELL_NAME.test(name)) return { name, value };
    // A shell may drop a variable whose name it cannot spell, such as `a.b`, so `env` sets it afterwards.
    carriers.push(`"$HOLDFAST_VARIABLE_${index}"`);
    return { name: `HOLDFAST_VARIABLE_${index}`, value: `${name}=${value}` };
  });
  // `env` would take a program with "=" in its path for one more variable.
  const setter = ["/usr/bin/env --", ...carriers, ...(words[0]?.includes("=") ? ["/usr/bin/nice -n 0"] : [])];
  const start = ["exec", ...(carriers.length > 0 ? setter : []), '"$@"'].join(" ");
  return {
    shell: false,
    value: "/bin/sh",
    // As an argument the script would fill `ps`, and the task's stderr, where a stock executor lists what it kills.
    arguments: ["sh", "-c", 'eval "$HOLDFAST_RELAY"', "holdfast", ...words],
    environment: { variables: [...variables, { name: "HOLDFAST_RELAY", value: relay(start) }] },
  };
}
