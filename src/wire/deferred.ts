/** Lists of messages that are left encoded until someone wants them, which for most is never. */
import { DeferredList } from "./codec/deferred-list.js";
import { type TaskStatus, Task as WireTask } from "./generated/mesos.js";
import { decodeStored } from "./protobuf.js";
import { type Field, type MessageType, messageType } from "./schema.js";

export { DeferredList };

export type MaybeDeferred<Item> = readonly Item[] | DeferredList<Item>;

/** Throws `WireError` if the list is malformed, which nothing has checked yet. */
export function itemsOf<Item>(list: MaybeDeferred<Item>): readonly Item[] {
  if (!(list instanceof DeferredList)) return list;
  return decodeStored(list.holder, Buffer.from(list.bytes, "latin1")).items;
}

/** A message whose field `Name` has another type of value. */
export type With<Message, Name extends keyof Message, Value> = {
  [Key in keyof Message]: Key extends Name ? Value : Message[Key];
};

/** A description of the same bytes, with one field read in another way. */
export function variantOf<Variant>(
  type: MessageType,
  name: keyof Variant,
  change: Pick<Field, "isDeferred"> | Pick<Field, "type">,
): MessageType<Variant> {
  const listFields = () =>
    type.fields.map((field) => (field.name === name ? { ...field, ...change } : field));
  return messageType(type.name, listFields, type.holdsItself);
}

/** Its statuses are over half of the work of reading a task, and a restart reads every task twice. */
export type LazyTask = With<WireTask, "statuses", MaybeDeferred<TaskStatus>>;
export const LazyTask = variantOf<LazyTask>(WireTask, "statuses", { isDeferred: true });
