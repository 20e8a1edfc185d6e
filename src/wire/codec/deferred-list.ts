import { type Field, type MessageType, messageType } from "../schema.js";

/** A message that has only the list. */
export type Holder<Item> = MessageType<{ readonly items: readonly Item[] }>;

export function holderOf({ name, number, type }: Field): Holder<unknown> {
  return messageType(name, () => [{ name: "items", number, label: "repeated", type }]);
}

/** The messages of a repeated field, as they came. */
export class DeferredList<Item> {
  /** @param bytes One character for each: a string is compact, and on V8's own heap. */
  constructor(
    readonly holder: Holder<Item>,
    readonly bytes: string,
  ) {}
}
