/** Source that the codecs share, for making a `message` and for going through one. */
import type { Field, MessageType } from "../../schema.js";
import { checkPresence } from "../values.js";
import { giveUp, literal, member, type Scope } from "./compiler.js";

/**
 * Statements that make a `message` with only its set fields as keys, and no room for others.
 * `read` gives statements that leave a field's value, or undefined, in `value`.
 */
export function buildMessage(type: MessageType, scope: Scope, read: (field: Field) => string): string[] {
  const { fields } = type;
  if (fields.every(({ label }) => label === "required")) {
    // A literal has the same hidden class as those that the rest of the program writes, such as ids.
    return [
      "let value;",
      ...fields.map((field) => `${read(field)} const field${field.number} = value ?? ${scope.call(giveUp)};`),
      `const message = { ${fields.map(({ name, number }) => `${literal(name)}: field${number}`).join(", ")} };`,
    ];
  }
  return [
    `const message = new ${scope.constant(plainObjectConstructor())}();`,
    "let value;",
    ...fields.map(
      (field) => `${read(field)} ${ifSet(type, field, scope, `${member("message", field)} = value;`)}`,
    ),
  ];
}

/** Runs `statements` if `value` is set, and gives up where `checkPresence` would refuse. */
export function ifSet(type: MessageType, field: Field, scope: Scope, statements: string): string {
  const checkRivals =
    field.oneof === undefined
      ? ""
      : `${scope.call(checkPresence, scope.constant(type), scope.constant(field), "message", "value")};`;
  const otherwise = field.label === "required" ? ` else ${scope.call(giveUp)};` : "";
  return `if (value !== undefined) { ${checkRivals} ${statements} }${otherwise}`;
}

/** V8 fits the objects of a constructor to the fields that the first few were given. `{}` always has room for four. */
function plainObjectConstructor(): () => void {
  function Message(): void {}
  Message.prototype = Object.prototype;
  return Message;
}
