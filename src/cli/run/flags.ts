import { fileNameOf, isHttp, withoutSecrets } from "../../agent/fetch/uri.js";
import { parseJsonText } from "../../flags/json-text.js";
import { type ConfigOf, type FlagTable, flag, optional } from "../../flags/table.js";
import {
  boolean,
  duration,
  HIDDEN,
  integer,
  listOf,
  number,
  path,
  positiveDuration,
  refine,
  text,
  type ValueType,
} from "../../flags/values.js";
import { MAX_SCALAR } from "../../resources/scalars.js";
import { CREDENTIAL, MASTER } from "../access.js";

type Variables = ReadonlyMap<string, string>;

/** `NAME=VALUE`, or a JSON object as `mesos-execute` takes. */
const variables: ValueType<Variables> = {
  placeholder: "NAME=VALUE",
  redact: () => HIDDEN,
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
  for (const [name, value] of Object.entries(parseJsonText(json) as object)) {
    if (typeof value !== "string") throw new Error(`expected a string as the value of ${name}`);
    found.set(name, value);
  }
  return found;
}

function repeated<T>(item: ValueType<T>): ValueType<readonly T[]> {
  return {
    ...item,
    parse: (value) => [item.parse(value)],
    merge: (earlier, later) => [...earlier, ...later],
  };
}

const uri: ValueType<string> = {
  placeholder: "URI",
  files: "never",
  redact: withoutSecrets,
  parse(value) {
    if (isHttp(value) && !URL.canParse(value)) throw new Error("expected a valid URL");
    if (fileNameOf(value) === "") throw new Error("expected a URL or a path that ends in a file's name");
    return value;
  },
};

const attribute: ValueType<{ readonly name: string; readonly value: string }> = {
  placeholder: "NAME:VALUE",
  parse(pair) {
    const [, name, value] = /^([^:;]+):([^;]+)$/.exec(pair) ?? [];
    if (name === undefined || value === undefined) throw new Error("expected NAME:VALUE, as in rack:a");
    return { name, value };
  },
};

const ports = refine(
  listOf<number | "any">({
    placeholder: "any|PORT",
    parse(value) {
      if (value === "any") return value;
      if (/^[1-9]\d*$/.test(value) && Number(value) <= 65_535) return Number(value);
      throw new Error("expected any, or a number from 1 to 65535, for each port, as in any,31005");
    },
  }),
  (list) => list.every((port, index) => port === "any" || list.indexOf(port) === index),
  "expected each port only once",
);

const amount = refine(
  number,
  (value) => value >= 0.001 && value <= MAX_SCALAR,
  `expected at least 0.001, and at most ${MAX_SCALAR}`,
);
const megabytes = { ...amount, placeholder: "MB" };
const agent = refine(
  { ...text, placeholder: "AGENT" },
  (name) => name !== "",
  "expected an agent's name or id",
);

export const RUN_FLAGS = {
  settings: {
    master: MASTER,
    cpus: flag("cpus", amount, "0.1", "CPUs to claim."),
    memMb: flag("mem", megabytes, "64", "Memory to claim, in megabytes."),
    diskMb: optional("disk", megabytes, "Disk to claim, in megabytes."),
    gpus: optional("gpus", integer(0, MAX_SCALAR), "GPUs to claim."),
    ports: optional("ports", ports, "Ports to claim. The task finds them in PORT0, PORT1 and so on."),
    agent: optional("agent", agent, "Run only on the agent with this id, hostname or ip:port."),
    attributes: optional(
      "attribute",
      repeated(attribute),
      "Run only on an agent with this attribute. May be repeated.",
    ),
    uris: optional("uri", repeated(uri), "A file for the agent to fetch and unpack first. May be repeated."),
    timeoutMs: optional(
      "timeout",
      positiveDuration,
      "Kill the task, or stop waiting for an offer, after this long.",
    ),
    graceMs: optional(
      "grace_period",
      duration,
      "The time from SIGTERM to SIGKILL in a kill. Without it, 3secs.",
    ),
    detach: flag("detach", boolean, "false", "Print the task's id once it runs, and leave it running."),
    verbose: flag("verbose", boolean, "false", "Say the task's id, host and ports on stderr."),
    result: optional("result", path, "A file in which to say how it ended, in JSON. - is stdout."),
    name: optional("name", text, "The task's name. Without it, the program's."),
    env: optional("env", variables, "A variable for the task, or a JSON object of them. May be repeated."),
    shell: flag("shell", boolean, "false", "Join the words after -- and run them with sh -c."),
    role: flag("role", text, "*", "The role to take offers in."),
    user: optional("user", text, "The user to run as. Without it, your own."),
    credential: CREDENTIAL,
  },
  variablePrefix: false,
} satisfies FlagTable;

export type RunConfig = ConfigOf<typeof RUN_FLAGS>;
