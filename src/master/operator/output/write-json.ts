import { stringifyJson, toJson } from "../../../wire/json.js";
import type { MessageType } from "../../../wire/schema.js";
import type { Body } from "./body.js";
import type { Pacer } from "./pacer.js";
import { isLazy, LazyList, Pieces, splitMessage } from "./pieces.js";

interface Output {
  readonly body: Pick<Body, "write">;
  readonly pacer: Pacer;
}

/** With a type, by Mesos's mapping of messages, except that a lazy list is written even when it is empty. */
export function writeJson(output: Output, value: unknown, type?: MessageType): Promise<void> | undefined {
  if (value instanceof Promise) return value.then((made) => writeJson(output, made, type));
  if (value instanceof LazyList) return writeList(output, value, type);
  if (value instanceof Pieces) return writeObject(output, value, type);
  return output.body.write(type ? toJson(type, value) : stringifyJson(value));
}

async function writeList(output: Output, { items }: LazyList, type: MessageType | undefined): Promise<void> {
  const { body, pacer } = output;
  let count = 0;
  await body.write("[");
  // An ordinary item makes no promise, since that would cost as much as its text.
  await pacer.each(items, (item) => {
    const separating = count++ > 0 ? body.write(",") : undefined;
    return separating ? separating.then(() => writeJson(output, item, type)) : writeJson(output, item, type);
  });
  await body.write("]");
}

async function writeObject(output: Output, pieces: Pieces, type: MessageType | undefined): Promise<void> {
  const { plainJson, lazy } = type ? partsOfMessage(type, pieces) : partsOfObject(pieces);
  let separator = plainJson === "{}" ? "" : ",";
  await output.body.write(plainJson.slice(0, -1));
  for (const member of lazy) {
    await output.body.write(`${separator}${stringifyJson(member.name)}:`);
    await writeJson(output, member.value, member.type);
    separator = ",";
  }
  await output.body.write("}");
}

function partsOfMessage(type: MessageType, pieces: Pieces) {
  const { plain, lazy } = splitMessage(type, pieces);
  return { plainJson: toJson(type, plain), lazy };
}

function partsOfObject({ members }: Pieces) {
  const entries = Object.entries(members);
  return {
    plainJson: stringifyJson(new Map(entries.filter(([, value]) => !isLazy(value)))),
    lazy: entries
      .filter(([, value]) => isLazy(value))
      .map(([name, value]) => ({ name, value, type: undefined })),
  };
}
