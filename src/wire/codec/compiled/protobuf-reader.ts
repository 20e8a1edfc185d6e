/** Reads messages whose fields are all known, in number order, and unpacked. */
import { asBuffer } from "../../bytes.js";
import type { AnyMessage, Field, FieldType, MessageType } from "../../schema.js";
import { entryTypeOf, tagOf, wireTypeOf } from "../wire-type.js";
import { CAN_COMPILE, compilerOf, giveUp, literal, type Scope, unlessGivenUp } from "./compiler.js";
import { buildMessage } from "./messages.js";
import { END, ProtobufInput } from "./protobuf-input.js";

const readerOf = compilerOf<(input: ProtobufInput, end: number, depth: number) => AnyMessage>({
  name: "readProtobuf",
  parameters: "input, end, depth",
  bodyOf: (type, scope) => [
    "let tag = input.tag(end);",
    ...buildMessage(type, scope, (field) => readField(field, scope)),
    `return tag === ${END} ? message : ${scope.call(giveUp)};`,
  ],
});

/** Undefined leaves it to the interpreter. */
export function tryReadProtobuf(
  type: MessageType,
  bytes: Uint8Array,
  maxObjects: number,
): AnyMessage | undefined {
  return tryReadInput(type, new ProtobufInput(asBuffer(bytes), maxObjects), bytes.length);
}

export function tryReadInput(type: MessageType, input: ProtobufInput, end: number): AnyMessage | undefined {
  if (!CAN_COMPILE) return undefined;
  try {
    return readerOf(type)(input, end, 1);
  } catch (error) {
    return unlessGivenUp(error);
  }
}

function readField(field: Field, scope: Scope): string {
  const type = field.label === "map" ? entryTypeOf(field, "required") : field.type;
  const tag = tagOf(field.number, wireTypeOf(type));
  const read = readValue(type, scope);
  const isAnother = `(tag = input.tag(end)) === ${tag}`;
  let statements = `value = ${read}; tag = input.tag(end);`;
  if (field.label === "repeated") {
    // A list that was pushed to has room for at least 16 more, and a copy has none.
    statements = `value = [${read}];
      while (${isAnother}) value.push(${read});
      if (value.length > 1) value = value.slice();`;
  } else if (field.label === "map") {
    statements = `value = new Map();
      do { const entry = ${read}; value.set(entry.key, entry.value); } while (${isAnother});`;
  }
  return `if (tag === ${tag}) { ${statements} } else value = undefined;`;
}

function readValue(type: FieldType, scope: Scope): string {
  if (typeof type === "object") {
    if (type.kind === "enum") return `input.enum(${scope.constant(type)})`;
    return `${scope.functionFor(type)}(input, input.enter(end), depth + 1)`;
  }
  switch (type) {
    case "string":
    case "bytes":
    case "double":
      return `input.${type}(end)`;
    case "bool":
      return "input.bool()";
    default:
      return `input.integer(${literal(type)})`;
  }
}
