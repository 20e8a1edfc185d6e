/**
 * Drives the built core and the LMDB registry without sockets.
 *
 *   npm run bench:scale -- [--agents=50000] [--frameworks=1000] [--roles=500] [--short_tasks=1000000]
 *                          [--only=growth,upheaval,offers,churn]
 *
 * Each agent runs 20 tasks. `growth` compares CPU per task with that at a tenth of the size. `upheaval` restarts
 * the master, tears down two frameworks on a tenth as many agents again, and loses a fifth of the agents at once.
 * `churn` runs short tasks on a small cluster. Pauses for GC are by the clock, so other load lengthens them.
 */
import { parseArgs } from "node:util";
import { pausedMsIn } from "./collector.js";
import { CONFIG } from "./config.js";
import { heapBytes, type Meter, type Stall } from "./meter.js";
import { Rig } from "./rig.js";
import { Scenario, type Size } from "./scenario.js";
import { TASKS_PER_AGENT } from "./tasks.js";

const SMALL: Size = { agents: 1000, frameworks: 10, roles: 5 };
const CHURN_BATCHES = 10;
const STALL_AIM_MS = 100;

/** Ended tasks are remembered for two pings, so time must pass as it would: this gives 6,400 tasks a second. */
const CHURN_TURN_MS = 50;

const { values: options } = parseArgs({
  options: {
    agents: { type: "string", default: "50000" },
    frameworks: { type: "string", default: "1000" },
    roles: { type: "string", default: "500" },
    short_tasks: { type: "string", default: "1000000" },
    only: { type: "string", default: "growth,upheaval,offers,churn" },
  },
});

function sizeOver(divisor: number): Size {
  const part = (whole: string) => Math.ceil(Number(whole) / divisor);
  return { agents: part(options.agents), frameworks: part(options.frameworks), roles: part(options.roles) };
}

const megabytes = (bytes: number) => `${(bytes / 1e6).toFixed(1)} MB`;

const describe = ({ agents, frameworks, roles }: Size) =>
  `${agents} agents, ${agents * TASKS_PER_AGENT} tasks, ${frameworks} frameworks in ${roles} roles`;

function cost({ spentMs, totalMs }: Meter, count: number, unit = "task"): string {
  const each = (ms: number) => ((ms * 1000) / count).toFixed(1);
  const parts = Object.entries(spentMs).map(([part, ms]) => `${part} ${each(ms)}`);
  return `${each(totalMs)} µs of CPU per ${unit} (${parts.join(", ")})`;
}

function stall({ stalls, pauses, totalMs }: Meter): string {
  const sorted = stalls.toSorted((a, b) => b.ms - a.ms);
  const describeTurn = (turn: Stall) =>
    `${turn.ms.toFixed(0)} ms (${turn.writes} writes, ${turn.effects} effects, GC ${pausedMsIn(turn, pauses).toFixed(0)} ms)`;
  const over = sorted.filter(({ ms }) => ms > STALL_AIM_MS);
  const ownFault = over.filter((turn) => turn.ms - pausedMsIn(turn, pauses) > STALL_AIM_MS);
  const full = pauses
    .filter(({ isFull }) => isFull)
    .map(({ startMs, endMs }) => `${(endMs - startMs).toFixed(0)} ms`);
  return [
    `${over.length} of ${stalls.length} turns over the aim, ${ownFault.length} without GC, ${(totalMs / 1000).toFixed(1)} s of CPU`,
    `longest: ${sorted.slice(0, 3).map(describeTurn).join(", ")}`,
    `full collections: ${full.join(", ") || "none"}`,
  ].join("\n    ");
}

function fill(size: Size, hasQuota: boolean): Promise<Meter> {
  return Rig.use(async (rig) => {
    const scenario = new Scenario(rig, size);
    await scenario.registerAgents();
    if (hasQuota) await scenario.setQuotas();
    return scenario.fill();
  });
}

async function growth(): Promise<void> {
  // Otherwise the smaller run would pay for the compiler, and flatter the ratio.
  await fill(SMALL, true);
  for (const hasQuota of [false, true]) {
    console.log(hasQuota ? "With quota" : "Without quota");
    const msPerAgent = [];
    for (const size of [sizeOver(10), sizeOver(1)]) {
      heapBytes();
      const meter = await fill(size, hasQuota);
      msPerAgent.push(meter.totalMs / size.agents);
      console.log(`  ${describe(size)}: ${cost(meter, size.agents * TASKS_PER_AGENT)}`);
    }
    const [tenth = 0, whole = 0] = msPerAgent;
    console.log(`  ratio ${(whole / tenth).toFixed(2)} (aim: at most 1.5)`);
  }
}

async function upheaval(rig: Rig): Promise<void> {
  const size = sizeOver(1);
  const scenario = new Scenario(rig, size);
  const { tasks } = scenario;
  const heapPer = (count: number, since: number) =>
    `${((heapBytes() - since) / count).toFixed(0)} bytes of heap`;
  console.log(`${describe(size)} (aim: no stall over ${STALL_AIM_MS} ms)`);

  const empty = heapBytes();
  const registering = cost(await scenario.registerAgents(), size.agents, "agent");
  console.log(`  registration: ${registering}, ${heapPer(size.agents, empty)}`);
  const idle = heapBytes();
  console.log(`  launch: ${cost(await scenario.fill(), tasks)}, ${heapPer(tasks, idle)}`);
  rig.stop();
  heapBytes();
  console.log(`  recovery: ${cost(await scenario.recover(), tasks)}`);
  console.log(
    `  re-registration: ${cost(await scenario.reregisterAgents(), tasks)}, ${heapPer(tasks, idle)}`,
  );

  const [doomed, lost] = [sizeOver(10).agents, sizeOver(5).agents];
  console.log(`  teardown of ${doomed * TASKS_PER_AGENT} tasks: ${stall(await scenario.tearDown(doomed))}`);
  console.log(`  the same, all unsent: ${stall(await scenario.tearDownUnsent(doomed))}`);
  for (const [fate, meter] of Object.entries(await scenario.lose(lost)))
    console.log(`  ${lost} agents ${fate}: ${stall(meter)}`);
}

async function offers(rig: Rig): Promise<void> {
  const size = sizeOver(1);
  const scenario = new Scenario(rig, size);
  console.log(`${size.agents} idle agents (aim: no stall over ${STALL_AIM_MS} ms)`);
  await scenario.registerAgents();
  for (const fate of ["held", "declined"] as const)
    console.log(`  teardown with every offer ${fate}: ${stall(await scenario.tearDownIdle(fate))}`);
}

async function churn(rig: Rig): Promise<void> {
  const scenario = new Scenario(rig, SMALL);
  const tasksPerBatch = Math.ceil(Number(options.short_tasks) / CHURN_BATCHES);
  console.log(`Short tasks on ${SMALL.agents} agents (aim: flat)`);
  await scenario.registerAgents();
  rig.turnMs = CHURN_TURN_MS;
  let done = 0;
  for await (const meter of scenario.runShortTasks(CHURN_BATCHES, tasksPerBatch)) {
    done += tasksPerBatch;
    const busy = megabytes(heapBytes());
    // How many ended tasks are still remembered depends on where in the round of pings the batch ends.
    await rig.advance(3 * CONFIG.agentPingTimeoutMs);
    const sizes = `heap ${busy}, at rest ${megabytes(heapBytes())}, registry ${megabytes(rig.registry.sizeBytes())}`;
    console.log(`  after ${done}: ${sizes}, ${cost(meter, tasksPerBatch)}`);
  }
}

const parts = options.only.split(",");
if (parts.includes("growth")) await growth();
if (parts.includes("upheaval")) await Rig.use(upheaval);
if (parts.includes("offers")) await Rig.use(offers);
if (parts.includes("churn")) await Rig.use(churn);
