/** Puts a load on a master over loopback sockets, and compares it with a stock one. docs/performance.md has the method. */
import { cpus, loadavg } from "node:os";
import { Command, InvalidArgumentError, Option } from "commander";
import { HOLDFAST } from "../../compat-tests/support/daemon.js";
import { splitCommand } from "../../compat-tests/support/master.js";
import { runBusy } from "./busy.js";
import { runFailover } from "./failover.js";
import { type Figures, formatTable } from "./figures.js";
import { runIdle } from "./idle.js";
import { runRestart } from "./restart.js";
import type { RunOptions } from "./rig.js";
import { IDENTICAL, SCHEDULERS, VARIED } from "./shape.js";

const LOADS = {
  varied: (options: RunOptions) => runBusy(VARIED, options),
  identical: (options: RunOptions) => runBusy(IDENTICAL, options),
  idle: runIdle,
  failover: runFailover,
  restart: runRestart,
};

const multipleOf = (step: number) => (text: string) => {
  if (Number(text) > 0 && Number(text) % step === 0) return Number(text);
  throw new InvalidArgumentError(`Give a multiple of ${step}.`);
};

const options = new Command("npm run bench --")
  .addOption(new Option("--load <name>").choices(Object.keys(LOADS)).default("varied"))
  .option("--agents <count>", "each takes 3 open files here", multipleOf(SCHEDULERS))
  .option("--runs <count>", "of each master, in turn", multipleOf(1), 3)
  .option("--node <path...>", "each Node to run this checkout's master on, if not this one")
  .option("--master <command...>", "each master to measure, in place of that")
  .option("--stock <command>", "all but restart: a Mesos master to compare it with")
  .option("--zk", "varied, identical, idle: give each master a ZooKeeper server", false)
  .option("--reports", "varied, identical: also time the requests behind the console", false)
  .option("--tasks_per_agent <count>", "failover: 100 unless given", multipleOf(1))
  .parse()
  .opts<{
    load: keyof typeof LOADS;
    agents?: number;
    runs: number;
    node?: string[];
    master?: string[];
    stock?: string;
    zk: boolean;
    reports: boolean;
    tasks_per_agent?: number;
  }>();

if (process.platform !== "linux")
  throw new Error("The benchmark reads a master's CPU time and memory from Linux's /proc.");

const { load, agents, runs, zk: withZooKeeper, reports: withReports } = options;
const setUp = { agents, tasksPerAgent: options.tasks_per_agent, withZooKeeper, withReports };
const commands =
  options.master?.map((command) => splitCommand(command) ?? []) ??
  (options.node ?? [process.execPath]).map((node) => [node, ...HOLDFAST.slice(1), "master"]);
const stockCommand = splitCommand(options.stock);
if (stockCommand && load === "restart")
  throw new Error("--load=restart runs only on Holdfast, since Mesos stores no task. Leave out --stock.");
console.log(
  `${cpus().length} cores of ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)} at the start.\n`,
);
const [own, stock]: [Figures[][], Figures[]] = [commands.map(() => []), []];
for (let run = 1; run <= runs; run++) {
  console.error(`Run ${run} of ${runs}...`);
  for (const [index, command] of commands.entries())
    own[index]?.push(await LOADS[load]({ ...setUp, command, isStock: false }));
  if (stockCommand) stock.push(await LOADS[load]({ ...setUp, command: stockCommand, isStock: true }));
}
console.log(formatTable(own, stock));
