/** Describes an answer that is too large to build at once. Its lists are made item by item as they are written. */
import { mapped } from "../../../collections/iterables.js";
import type { MessageType } from "../../../wire/schema.js";

/** A promise stands for an item that takes more than one slice to make. */
export class LazyList<T = unknown> {
  constructor(readonly items: Iterable<T | Promise<T>>) {}
}

/** An object whose members may be lazy. Any other value is written in one go. */
export class Pieces<T = Record<string, unknown>> {
  constructor(readonly members: NoInfer<Members<T>>) {}
}

export type Members<T> = { readonly [K in keyof T]: T[K] | LazyMember<NonNullable<T[K]>> };

type LazyMember<T> = T extends readonly (infer Item)[] ? LazyList<Item | Pieces<Item>> : Pieces<T>;

export function lazily<T, U>(items: Iterable<T>, make: (item: T) => U | Promise<U>): LazyList<U> {
  return new LazyList(mapped(items, make));
}

export function isLazy(value: unknown): value is LazyList | Pieces {
  return value instanceof LazyList || value instanceof Pieces;
}

/** A message's ordinary members, and its lazy ones with their fields' names, numbers and types. */
export function splitMessage(type: MessageType, { members }: Pieces) {
  const plain = { ...members };
  const lazy: { name: string; number: number; type: MessageType; value: LazyList | Pieces }[] = [];
  for (const field of type.fields) {
    const value = members[field.name];
    if (!isLazy(value) || typeof field.type === "string" || field.type.kind !== "message") continue;
    lazy.push({ name: field.name, number: field.number, type: field.type, value });
    delete plain[field.name];
  }
  return { plain, lazy };
}
