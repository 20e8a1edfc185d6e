/** One step, taken apart. */
import { parse } from "yaml";
import { isObject, type Json, type JsonObject } from "../replay/recording.js";

export interface Command {
  /** A principal, perhaps with a secret after a colon. */
  readonly as: string | undefined;
  readonly subject: string;
  readonly verb: string;
  readonly words: readonly string[];
  readonly value: Json | undefined;
  /** The value, if it is an object. */
  readonly fields: JsonObject;
  readonly selectors: readonly string[];
  /** For a step that leaves something to a timer: how long that may take. */
  readonly takesMs: number;
}

const COMMAND =
  /^(?:as (?<as>\S+) )?(?<words>.*?)(?: (?<value>[[{"'].*?))?(?: \| (?<selectors>.*?))?(?: ~(?<seconds>[\d.]+)s)?$/;

export function parseCommand(text: string): Command {
  const { as, words = "", value: yaml, selectors, seconds = 0 } = COMMAND.exec(text)?.groups ?? {};
  const [subject = "", verb = "", ...others] = words.split(" ");
  const value: Json | undefined = yaml === undefined ? undefined : parse(yaml);
  const fields = isObject(value) ? value : {};
  return {
    as,
    subject,
    verb,
    words: others,
    value,
    fields,
    selectors: selectors?.split(" ") ?? [],
    takesMs: Number(seconds) * 1000,
  };
}
