/** The only way to change a record. The linter lets nothing outside `model/` import this file. */

import type { History, ReadonlyHistory } from "../../collections/history.js";
import type { Storable } from "./records.js";
import type { State } from "./state.js";

export type Writable<Record> = {
  -readonly [Field in keyof Record]: Record[Field] extends ReadonlyMap<infer Key, infer Value>
    ? Map<Key, Value>
    : Record[Field] extends ReadonlySet<infer Item>
      ? Set<Item>
      : Record[Field] extends ReadonlyHistory<infer Entry>
        ? History<Entry>
        : Record[Field];
};

/** For a change that the registry need not have. */
export function writable<Record>(record: Record): Writable<Record> {
  return record as Writable<Record>;
}

/** For a change that the registry must have. The record is encoded once, as it stands when the turn ends. */
export function store<Record extends Storable>({ turn }: State, record: Record): Writable<Record> {
  if (!turn.changed.has(record)) writable(turn).changed.set(record, true);
  return writable(record);
}

export function erase({ turn }: State, record: Storable): void {
  writable(turn).changed.set(record, false);
}
