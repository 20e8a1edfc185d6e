/** Writes any valid message. Maps go to the interpreter one by one. */
import type { Field, FieldType, MessageType } from "../../schema.js";
import { quote, quoteBytes } from "../json-stringify.js";
import * as interpreter from "../json-writer.js";
import * as values from "../values.js";
import { CAN_COMPILE, compilerOf, literal, member, type Scope, unlessGivenUp } from "./compiler.js";
import { ifSet } from "./messages.js";

const writerOf = compilerOf<(given: unknown, depth: number) => string>({
  name: "writeJson",
  parameters: "given, depth",
  bodyOf: (type, scope) => [
    `const message = ${scope.call(values.asMessage, "given", "depth")};`,
    'let text = "";',
    "let value;",
    ...type.fields.map(
      (field) => `value = ${member("message", field)};
        ${ifSet(type, field, scope, writeField(field, scope))} ${writeDefault(field)}`,
    ),
    'return text ? text + "}" : "{}";',
  ],
});

/** Undefined leaves it to the interpreter. */
export function tryWriteJson(type: MessageType, message: unknown): string | undefined {
  if (!CAN_COMPILE) return undefined;
  try {
    return writerOf(type)(message, 1);
  } catch (error) {
    return unlessGivenUp(error);
  }
}

/** Adds a field's key to `text`, with whatever comes before it, in one piece. */
function writeKey({ name }: Field, suffix = ""): string {
  const key = `"${name}":${suffix}`;
  return `text = text ? text + ${literal(`,${key}`)} : ${literal(`{${key}`)};`;
}

function writeDefault(field: Field): string {
  if (field.default === undefined || field.deprecated || field.label === "required") return "";
  return `else ${writeKey(field, interpreter.writeField(field, field.default, 0))}`;
}

function writeField(field: Field, scope: Scope): string {
  switch (field.label) {
    case "map":
      return `value = ${scope.call(interpreter.writeField, scope.constant(field), "value", "depth")};
        if (value !== undefined) { ${writeKey(field)} text += value; }`;
    case "repeated":
      return `if (${scope.call(values.asList, "value")}.length > 0) {
          ${writeKey(field, "[")}
          for (let index = 0; index < value.length; index++) {
            if (index > 0) text += ",";
            text += ${writeValue(field.type, "value[index]", scope)};
          }
          text += "]";
        }`;
    default:
      return `${writeKey(field)} text += ${writeValue(field.type, "value", scope)};`;
  }
}

function writeValue(type: FieldType, value: string, scope: Scope): string {
  if (typeof type === "object") {
    if (type.kind === "message") return `${scope.functionFor(type)}(${value}, depth + 1)`;
    return scope.call(interpreter.writeEnum, scope.constant(type), value);
  }
  switch (type) {
    case "string":
      return scope.call(quote, scope.call(values.asString, value));
    case "bytes":
      return scope.call(quoteBytes, scope.call(values.asBytes, value));
    case "double":
      return scope.call(interpreter.formatDouble, scope.call(values.asDouble, value));
    case "bool":
      return scope.call(values.asBoolean, value);
    default:
      return scope.call(values.asInteger, literal(type), value);
  }
}
