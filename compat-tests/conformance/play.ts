/** Checks a master against a case, or records what it does. */

import { isDeepStrictEqual } from "node:util";
import type { Host } from "./host.js";
import type { Step } from "./script.js";
import { Session } from "./session.js";

export interface Mismatch {
  readonly step: Step;
  readonly index: number;
  readonly expected: readonly string[];
  readonly seen: readonly string[];
}

/** Whatever is late for one step shows in the next, so this comes after the last. */
const LAST: Step = { text: "wait", lines: { mesos: [], holdfast: [] } };

export function check(host: Host, steps: readonly Step[], patienceMs: number): Promise<Mismatch | undefined> {
  return inSession(host, steps, async (session) => {
    for (const [index, step] of [...steps, LAST].entries()) {
      if (step === LAST && steps.at(-1)?.lines[host.side].some((line) => line.startsWith("the master ")))
        break;
      const expected = step.lines[host.side];
      const seen = await session.play(step.text, expected, patienceMs).catch(asLines);
      if (!isDeepStrictEqual(seen, expected)) return { step, index, expected, seen };
    }
    return undefined;
  });
}

/** Fills in the lines of this master's side. The `given` steps are only played. */
export function record(host: Host, given: readonly Step[], steps: readonly Step[]): Promise<void> {
  return inSession(host, [...given, ...steps], async (session) => {
    for (const { text } of given) await session.play(text).catch(asLines);
    for (const { text, lines } of steps) lines[host.side] = await session.play(text).catch(asLines);
  });
}

async function inSession<Result>(
  host: Host,
  steps: readonly Step[],
  act: (session: Session) => Promise<Result>,
): Promise<Result> {
  await host.prepare();
  const session = new Session(host);
  try {
    if (steps.some(({ text }) => text.startsWith("metrics "))) await session.noteMetrics();
    return await act(session);
  } finally {
    await session.close();
  }
}

function asLines(error: Error): string[] {
  if (error.message.includes("ended while starting")) return ["the master does not start"];
  return [
    /ECONN|socket hang up/.test(error.message)
      ? "the master has died"
      : `cannot be played: ${error.message.split("\n")[0]}`,
  ];
}

export function describeMismatch({ step, expected, seen }: Mismatch): string {
  const indented = (lines: readonly string[]) => lines.map((line) => `    ${line}`);
  return [step.text, "  expected:", ...indented(expected), "  seen:", ...indented(seen)].join("\n");
}
