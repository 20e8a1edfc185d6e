/** Reads messages and lists of messages. Maps, and values spelled in a lenient way, go to the interpreter one by one. */
import type { AnyMessage, Field, MessageType } from "../../schema.js";
import * as interpreter from "../json-reader.js";
import { asMessage, fitsEveryInteger } from "../values.js";
import { CAN_COMPILE, compilerOf, literal, member, type Scope, unlessGivenUp } from "./compiler.js";
import { buildMessage } from "./messages.js";

const readerOf = compilerOf<(json: unknown, depth: number) => AnyMessage>({
  name: "readJson",
  parameters: "json, depth",
  bodyOf: (type, scope) => [
    `${scope.call(asMessage, "json", "depth")};`,
    ...buildMessage(
      type,
      scope,
      (field) => `value = ${member("json", field)} ?? undefined;
        if (value !== undefined) { ${readField(field, scope)} }`,
    ),
    "return message;",
  ],
});

/** Undefined leaves it to the interpreter. */
export function tryReadJson(type: MessageType, json: unknown): AnyMessage | undefined {
  if (!CAN_COMPILE) return undefined;
  try {
    return readerOf(type)(json, 1);
  } catch (error) {
    return unlessGivenUp(error);
  }
}

/** Replaces the JSON in `value` with what it stands for. */
function readField(field: Field, scope: Scope): string {
  const { label, type } = field;
  const interpreted = scope.call(interpreter.readField, scope.constant(field), "value", "depth");
  if (label === "map") return `value = ${interpreted};`;
  if (typeof type === "object" && type.kind === "message") {
    const reader = scope.functionFor(type);
    if (label !== "repeated") return `value = ${reader}(value, depth + 1);`;
    return `if (${scope.call(isListOfObjects, "value")}) {
        value = value.slice();
        for (let index = 0; index < value.length; index++) value[index] = ${reader}(value[index], depth + 1);
      } else value = ${interpreted};`;
  }
  if (label === "repeated") return `value = ${interpreted};`;
  if (typeof type === "object") {
    return `value = ${scope.call(interpreter.readEnum, scope.constant(type), literal(label), "value")};`;
  }
  switch (type) {
    case "string":
      return `value = typeof value === "string" ? ${scope.call(interpreter.readString, "value")} : ${interpreted};`;
    case "bytes":
      return `value = ${scope.call(interpreter.readBase64, "value")};`;
    case "double":
      return `if (typeof value !== "number") value = ${interpreted};`;
    case "bool":
      return `if (typeof value !== "boolean") value = ${interpreted};`;
    default:
      return `value = ${scope.call(fitsEveryInteger, "value")} ? value | 0 : ${interpreted};`;
  }
}

function isListOfObjects(json: unknown): boolean {
  if (!Array.isArray(json)) return false;
  for (const item of json) {
    if (typeof item !== "object" || item === null || Array.isArray(item)) return false;
  }
  return json.length > 0;
}
