import type { Environment_Variable, Secret } from "../../wire/generated/mesos.js";
import { validateCommand } from "./command.js";
import { testRules } from "./testing/fixtures.js";

const variable = (more: Partial<Environment_Variable>) => () =>
  validateCommand("command", { environment: { variables: [{ name: "A", ...more }] } });
const secret = (given: Secret) => variable({ type: "SECRET", secret: given });
const reference = { name: "vault" };
const value = { data: Uint8Array.of(65) };

testRules([
  ["a command with no value", () => validateCommand("command", {})],
  ["an empty value", variable({ value: "" })],
  ["no value", variable({}), `Variable "A" of 'command.environment' is invalid: 'value' must be set`],
  ["a value with a secret", variable({ value: "", secret: {} }), "leave out 'secret'"],
  ["type UNKNOWN", variable({ type: "UNKNOWN", value: "" }), "'type' must be VALUE or SECRET"],
  ["no secret", variable({ type: "SECRET" }), "'secret' must be set"],
  ["a secret with a value", variable({ type: "SECRET", secret: {}, value: "" }), "leave out 'value'"],
  ["a secret with no type", secret({})],
  ["a secret by reference", secret({ type: "REFERENCE", reference })],
  ["a secret with no reference", secret({ type: "REFERENCE" }), "needs 'secret.reference'"],
  ["a reference with data", secret({ type: "REFERENCE", reference, value }), "and no 'secret.value'"],
  ["a secret by value", secret({ type: "VALUE", value })],
  ["a secret with no data", secret({ type: "VALUE" }), "needs 'secret.value'"],
  ["data with a reference", secret({ type: "VALUE", reference, value }), "and no 'secret.reference'"],
  ["a zero byte in a secret", secret({ value: { data: Uint8Array.of(65, 0) } }), "has a zero byte"],
]);
