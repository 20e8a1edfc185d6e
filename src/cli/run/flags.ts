import { type Credential, credential } from "../../flags/credentials.js";
import type { Environment } from "../../flags/sources.js";
import { type ConfigOf, type FlagTable, flag, optional } from "../../flags/table.js";
import { boolean, number, refine, text, type ValueType } from "../../flags/values.js";
import { FatalError } from "../../system/errors.js";

type Variables = ReadonlyMap<string, string>;

/** `NAME=VALUE`, or a JSON object as `mesos-execute` takes. */
const variables: ValueType<Variables> = {
  placeholder: "NAME=VALUE",
  merge: (earlier, later) => new Map([...earlier, ...later]),
  parse(value) {
    if (value.startsWith("{")) return variablesFromJson(value);
    const [, name, content] = /^([^=\s]+)=(.*)$/s.exec(value) ?? [];
    if (name === undefined || content === undefined) throw new Error("expected NAME=VALUE or a JSON object");
    return new Map([[name, content]]);
  },
};

function variablesFromJson(json: string): Variables {
  const found = new Map<string, string>();
  for (const [name, value] of Object.entries(JSON.parse(json))) {
    if (typeof value !== "string") throw new Error(`expected a string as the value of ${name}`);
    found.set(name, value);
  }
  return found;
}

const amount = refine(number, (value) => value >= 0.001, "expected at least 0.001");

export const RUN_FLAGS = {
  settings: {
    master: flag("master", { ...text, placeholder: "HOST:PORT" }, "127.0.0.1:5050", "The master's address.", {
      variables: ["MESOS_MASTER"],
    }),
    cpus: flag("cpus", amount, "0.1", "CPUs to claim."),
    memMb: flag("mem", { ...amount, placeholder: "MB" }, "64", "Memory to claim, in megabytes."),
    name: optional("name", text, "The task's name. Without it, the program's."),
    env: optional("env", variables, "A variable for the task, or a JSON object of them. May be repeated."),
    shell: flag("shell", boolean, "false", "Join the words after -- and run them with sh -c."),
    role: flag("role", text, "*", "The role to take offers in."),
    user: optional("user", text, "The user to run as. Without it, your own."),
    credential: optional(
      "credential",
      credential,
      "A file with the principal and secret to authenticate as.",
      {
        variables: ["HOLDFAST_CREDENTIAL"],
      },
    ),
  },
  variablePrefix: false,
} satisfies FlagTable;

/** A secret has no flag of its own, since any user of the machine can read a process's arguments. */
export function credentialIn(env: Environment): Credential | undefined {
  const { HOLDFAST_PRINCIPAL: principal, HOLDFAST_SECRET: secret } = env;
  if (principal && secret) return { principal, secret };
  if (principal || secret)
    throw new FatalError("Set both HOLDFAST_PRINCIPAL and HOLDFAST_SECRET, or neither.");
  return undefined;
}

export type RunConfig = ConfigOf<typeof RUN_FLAGS>;
