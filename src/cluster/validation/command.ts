import type { CommandInfo, Environment_Variable, Secret } from "../../wire/generated/mesos.js";
import { firstProblem, missingFor, type Problem, quote } from "./problem.js";

/** Only the environment is checked: a container's image may supply the rest. */
export function validateCommand(field: string, command: CommandInfo | undefined): Problem {
  return firstProblem(command?.environment?.variables, (variable) => {
    const problem = validateVariable(variable);
    return problem && `Variable ${quote(variable.name)} of '${field}.environment' is invalid: ${problem}`;
  });
}

function validateVariable({ type = "VALUE", value, secret }: Environment_Variable): Problem {
  switch (type) {
    case "VALUE":
      if (value === undefined) return missingFor(type, "value");
      return secret && "leave out 'secret', or use type SECRET";
    case "SECRET":
      if (!secret) return missingFor(type, "secret");
      return value === undefined ? validateSecret(secret) : "leave out 'value', or use type VALUE";
    case "UNKNOWN":
      return "'type' must be VALUE or SECRET";
  }
}

function validateSecret({ type, reference, value }: Secret): Problem {
  if (type === "REFERENCE" && (!reference || value)) {
    return "a secret of type REFERENCE needs 'secret.reference', and no 'secret.value'";
  }
  if (type === "VALUE" && (!value || reference)) {
    return "a secret of type VALUE needs 'secret.value', and no 'secret.reference'";
  }
  return value?.data.includes(0)
    ? "'secret.value.data' has a zero byte, which an environment cannot hold; encode it as text"
    : undefined;
}
