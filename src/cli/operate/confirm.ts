import { createInterface } from "node:readline";
import { flag } from "../../flags/table.js";
import { boolean } from "../../flags/values.js";
import { printable } from "../../log/readable.js";
import { JSON_OUTPUT } from "./command.js";
import { Exit } from "./exit.js";

const YES = flag("yes", boolean, "false", "Do not ask for confirmation.");

/** Of every change. One that asks nothing takes --yes too, so that a script can pass it to all. */
export const CONFIRMED = { yes: YES, json: JSON_OUTPUT };

/** Only a person at a terminal can confirm: a script's input may hold a `y` by accident. */
export async function confirm({ yes }: { yes: boolean }, question: string, warning: string): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY)
    throw new Exit("notConfirmed", `${question} There is no terminal to ask at, so give --yes.`);
  process.stderr.write(`${printable(question)}\n${warning} [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const { value: answer = "" } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Exit("notConfirmed", "Nothing was changed.");
}
