import type { Command } from "./command.js";

type Entry = readonly [name: string, summary: string, load: () => Promise<Command>];

/** Each is loaded only when it is run, so that `holdfast run` does not pay for the master's start-up. */
function from<Name extends string>(load: () => Promise<Record<NoInfer<Name>, Command>>, name: Name) {
  return async (): Promise<Command> => (await load())[name];
}

const agent = () => import("./operate/agent.js");
const changes = () => import("./operate/changes.js");
const held = () => import("./operate/held.js");
const history = () => import("./operate/history.js");
const lists = () => import("./operate/lists.js");
const maintenance = () => import("./operate/maintenance.js");
const reservations = () => import("./operate/reservations.js");
const roles = () => import("./operate/roles.js");
const sandbox = () => import("./operate/sandbox.js");
const why = () => import("./operate/why.js");

const GROUPS: Readonly<Record<string, readonly Entry[]>> = {
  Start: [
    ["local", "Start a master and agents on this machine", from(() => import("./local.js"), "command")],
    ["run", "Run a command on the cluster", from(() => import("./run.js"), "command")],
    [
      "master",
      "Start a master, with the flags of mesos-master",
      from(() => import("./master.js"), "command"),
    ],
    ["agent", "Start an agent, with the flags of mesos-agent", from(() => import("./agent.js"), "command")],
  ],
  Look: [
    ["status", "Show the cluster at a glance", from(() => import("./operate/status.js"), "status")],
    ["agents", "List the agents", from(lists, "agents")],
    ["frameworks", "List the frameworks", from(lists, "frameworks")],
    ["tasks", "List the tasks", from(lists, "tasks")],
    ["task", "Show all about one task", from(() => import("./operate/task.js"), "task")],
    ["logs", "Print a task's output, or another of its files", from(sandbox, "logs")],
    ["files", "List a task's files", from(sandbox, "files")],
    ["roles", "List the roles, with weight, quota and use", from(roles, "roles")],
    ["reservations", "List the reservations and volumes", from(reservations, "list")],
    ["maintenance", "List the machines in the schedule", from(maintenance, "list")],
    ["removals", "List the agents that removals wait for", from(lists, "removals")],
    ["held", "List the orders held since a restore or an import", from(held, "list")],
    ["why", "Say why a framework gets no offers, or was removed", from(why, "why")],
    ["history", "Show what happened, and on what evidence", from(history, "history")],
  ],
  "Stop work": [
    ["kill", "Kill one task", from(changes, "kill")],
    ["teardown", "Remove a framework", from(() => import("./operate/teardown.js"), "teardown")],
    ["tombstone drop", "Let a removed framework's id be used again", from(changes, "dropTombstone")],
    ["held carry-out", "Carry out the held orders", from(held, "carryOut")],
    ["held discard", "Discard the held orders", from(held, "discard")],
  ],
  "Share resources": [
    ["quota set", "Set a role's guarantees and limits", from(roles, "setQuota")],
    ["quota remove", "Remove them", from(roles, "removeQuota")],
    ["weight set", "Set a role's weight", from(roles, "setWeight")],
    ["reservation free", "Undo a role's unused reservations", from(reservations, "free")],
    ["volume destroy", "Delete a persistent volume", from(reservations, "destroy")],
  ],
  "Service machines": [
    ["agent deactivate", "Keep an agent out of offers, and stop nothing", from(agent, "deactivate")],
    ["agent drain", "Empty an agent", from(agent, "drain")],
    ["agent reactivate", "Offer an agent again, or call its drain off", from(agent, "reactivate")],
    ["agent gone", "Declare an agent's machine dead", from(agent, "gone")],
    ["maintenance schedule", "Give machines a window", from(maintenance, "schedule")],
    ["maintenance cancel", "Take machines out of the schedule", from(maintenance, "cancel")],
    ["machine down", "Shut down the agents on scheduled machines", from(maintenance, "down")],
    ["machine up", "Let their agents return", from(maintenance, "up")],
  ],
  Maintain: [
    ["preflight", "Say what a move from Mesos would mean", from(() => import("./preflight.js"), "command")],
    [
      "import",
      "Copy a running master's settings into a new registry",
      from(() => import("./import.js"), "command"),
    ],
    ["export", "Hand the cluster back to Mesos", from(() => import("./export.js"), "command")],
    [
      "registry",
      "Back up, restore, check or dump a registry",
      from(() => import("./registry.js"), "command"),
    ],
    [
      "completion",
      "Print completion for bash or zsh",
      async () => (await import("./completion.js")).completionOf(COMMANDS),
    ],
  ],
};

export const COMMANDS: ReadonlyMap<string, { load(): Promise<Command> }> = new Map(
  Object.values(GROUPS).flatMap((entries) => entries.map(([name, , load]) => [name, { load }])),
);

export const USAGE = [
  "Usage: holdfast COMMAND [FLAGS]",
  ...Object.entries(GROUPS).flatMap(([heading, entries]) => [
    `\n${heading}:`,
    ...entries.map(([name, summary]) => `  ${name.padEnd(22)}${summary}`),
  ]),
  "\nholdfast COMMAND --help lists a command's flags.",
].join("\n");
