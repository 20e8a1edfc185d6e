import type { Command } from "./command.js";

type Entry = readonly [name: string, summary: string, load: () => Promise<Command>];

const lists = () => import("./operate/lists.js");
const changes = () => import("./operate/changes.js");
const held = () => import("./operate/held.js");

/** Each is loaded only when it is run, so that `holdfast run` does not pay for the master's start-up. */
const GROUPS: Readonly<Record<string, readonly Entry[]>> = {
  Start: [
    ["local", "Start a master and agents on this machine", async () => (await import("./local.js")).command],
    ["run", "Run a command on the cluster", async () => (await import("./run.js")).command],
    [
      "master",
      "Start a master, with the flags of mesos-master",
      async () => (await import("./master.js")).command,
    ],
    [
      "agent",
      "Start an agent, with the flags of mesos-agent",
      async () => (await import("./agent.js")).command,
    ],
  ],
  Look: [
    ["status", "Show the cluster at a glance", async () => (await import("./operate/status.js")).status],
    ["agents", "List the agents", async () => (await lists()).agents],
    ["frameworks", "List the frameworks", async () => (await lists()).frameworks],
    ["tasks", "List the tasks", async () => (await lists()).tasks],
    ["removals", "List the agents that removals wait for", async () => (await lists()).removals],
    ["held", "List the orders held since a restore or an import", async () => (await held()).list],
    [
      "why",
      "Say why a framework gets no offers, or was removed",
      async () => (await import("./operate/why.js")).why,
    ],
    [
      "history",
      "Show what happened, and on what evidence",
      async () => (await import("./operate/history.js")).history,
    ],
    ["logs", "Print a task's output", async () => (await import("./operate/logs.js")).logs],
  ],
  Change: [
    ["kill", "Kill one task", async () => (await changes()).kill],
    ["teardown", "Remove a framework", async () => (await import("./operate/teardown.js")).teardown],
    [
      "tombstone drop",
      "Let a removed framework's id be used again",
      async () => (await changes()).dropTombstone,
    ],
    ["agent drain", "Empty an agent", async () => (await changes()).drain],
    ["agent reactivate", "Offer a drained agent again", async () => (await changes()).reactivate],
    ["agent gone", "Declare an agent's machine dead", async () => (await changes()).gone],
    ["held carry-out", "Carry out the held orders", async () => (await held()).carryOut],
    ["held discard", "Discard the held orders", async () => (await held()).discard],
  ],
  Maintain: [
    [
      "preflight",
      "Say what a move from Mesos would mean",
      async () => (await import("./preflight.js")).command,
    ],
    [
      "import",
      "Copy a running master's settings into a new registry",
      async () => (await import("./import.js")).command,
    ],
    ["export", "Hand the cluster back to Mesos", async () => (await import("./export.js")).command],
    [
      "registry",
      "Back up, restore, check or dump a registry",
      async () => (await import("./registry.js")).command,
    ],
  ],
};

export const COMMANDS = new Map(
  Object.values(GROUPS).flatMap((entries) => entries.map(([name, , load]) => [name, { load }])),
);

export const USAGE = [
  "Usage: holdfast COMMAND [FLAGS]",
  ...Object.entries(GROUPS).flatMap(([heading, entries]) => [
    `\n${heading}:`,
    ...entries.map(([name, summary]) => `  ${name.padEnd(18)}${summary}`),
  ]),
  "\nholdfast COMMAND --help lists a command's flags.",
].join("\n");
