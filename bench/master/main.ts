/** Drives a master over loopback sockets, and compares it with a stock one. docs/performance.md has the method. */
import { cpus, loadavg } from "node:os";
import { parseArgs } from "node:util";
import { HOLDFAST } from "../../compat-tests/support/daemon.js";
import { splitCommand } from "../../compat-tests/support/master.js";
import { type Figures, formatTable } from "./figures.js";
import { runOnce } from "./run.js";
import { SCHEDULERS, TASKS_PER_AGENT } from "./shape.js";

const USAGE = `Usage: npm run bench -- [FLAGS]

  --agents=N        A multiple of ${SCHEDULERS}; each gets ${TASKS_PER_AGENT} tasks and takes 3 open files here (1000)
  --runs=N          Runs of each master, in turn (3)
  --master=COMMAND  The master to measure (this checkout's)
  --stock=COMMAND   A master to compare it with, such as /usr/sbin/mesos-master
  --varied          Make every agent, and every task, differ from the others
  --turnover        Take the figures for a task while all are replaced, not while agents are filled
  --zk              Give each master a ZooKeeper server
  --reports         Also time the requests behind the console's pages`;

function refuse(problem: string): never {
  console.error(`${problem}\n\n${USAGE}`);
  process.exit(2);
}

function readOptions() {
  try {
    return parseArgs({
      options: {
        agents: { type: "string", default: "1000" },
        runs: { type: "string", default: "3" },
        master: { type: "string" },
        stock: { type: "string" },
        varied: { type: "boolean", default: false },
        turnover: { type: "boolean", default: false },
        zk: { type: "boolean", default: false },
        reports: { type: "boolean", default: false },
      },
    }).values;
  } catch (error) {
    return refuse((error as Error).message);
  }
}

const options = readOptions();
const [agents, runs] = [Number(options.agents), Number(options.runs)];
if (!(agents > 0 && agents % SCHEDULERS === 0)) refuse(`--agents must be a multiple of ${SCHEDULERS}.`);
if (!(runs > 0 && Number.isInteger(runs))) refuse("--runs must be a whole number above 0.");
if (process.platform !== "linux")
  refuse("The benchmark reads a master's CPU time and memory from Linux's /proc.");

console.log(
  `${agents} agents, ${agents * TASKS_PER_AGENT} tasks${options.zk ? ", with ZooKeeper" : ""}. Node ${process.versions.node}, ` +
    `${cpus().length} cores of ${cpus()[0]?.model}, load ${loadavg()[0]?.toFixed(1)} at the start.\n`,
);
const command = splitCommand(options.master) ?? [...HOLDFAST, "master"];
const stockCommand = splitCommand(options.stock);
const setUp = { agents, withZooKeeper: options.zk, withTurnover: options.turnover, isVaried: options.varied };
const [own, stock]: [Figures[], Figures[]] = [[], []];
for (let run = 1; run <= runs; run++) {
  console.error(`Run ${run} of ${runs}...`);
  const onReports = options.reports ? (table: string) => console.log(`${table}\n`) : undefined;
  own.push(await runOnce({ ...setUp, command, onReports }));
  if (stockCommand) stock.push(await runOnce({ ...setUp, command: stockCommand }));
}
console.log(formatTable(own, stock));
