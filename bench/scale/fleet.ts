import type { FromAgent } from "../../dist/cluster/agent-protocol.js";
import type { Effect, MessageEffect } from "../../dist/cluster/effects.js";
import { amended } from "../../dist/resources/amended.js";
import type {
  RegisterSlaveMessage,
  ReregisterSlaveMessage,
  RunTaskMessage,
} from "../../dist/wire/generated/internal.js";
import type { AgentID, FrameworkInfo, TaskState } from "../../dist/wire/generated/mesos.js";
import type { Peer, Rig } from "./rig.js";
import {
  runningTask,
  scalar,
  serialOf,
  TASK_CPUS,
  TASK_MEM,
  TASKS_PER_AGENT,
  taskStatus,
  uuidOf,
} from "./tasks.js";

const REGISTRATIONS_PER_TURN = 100;

/** As many as the master has under way at once. */
const ANSWERS_PER_TURN = 128;

const CAPABILITIES = [
  "MULTI_ROLE",
  "HIERARCHICAL_ROLE",
  "RESERVATION_REFINEMENT",
  "RESOURCE_PROVIDER",
] as const;

interface Machine {
  readonly number: number;
  readonly address: string;
  readonly pid: string;
  id: AgentID | undefined;
  isLost: boolean;
  /** The serial numbers of its running tasks. */
  readonly tasks: Map<FrameworkInfo, number[]>;
}

/** Scripted stock agents, which answer everything in the next turn. */
export class Fleet implements Peer {
  /** Whether a task finishes as soon as its first update is acknowledged. */
  runsShortTasks = false;
  holdsRegistrations = false;
  /** Long tasks, on all agents. */
  running = 0;
  acknowledged = 0;
  reregistered = 0;
  private readonly machines = new Map<string, Machine>();
  private readonly registering = new Set<Machine>();
  private readonly questions: Extract<Effect, { type: "askAgent" }>[] = [];
  private readonly frameworks = new Map<string | undefined, FrameworkInfo>();

  constructor(
    private readonly rig: Rig,
    private readonly port: number,
  ) {
    rig.peers.push(this);
  }

  add(count: number): void {
    for (let left = count; left > 0; left--) {
      const number = this.machines.size;
      const address = `127.${1 + (number >> 16)}.${(number >> 8) & 255}.${number & 255}:${this.port}`;
      const machine = {
        number,
        address,
        pid: `slave(1)@${address}`,
        id: undefined,
        isLost: false,
        tasks: new Map(),
      };
      this.machines.set(machine.pid, machine);
      this.registering.add(machine);
    }
  }

  /** Their connections all close in the same turn. */
  lose(count: number): void {
    for (const machine of [...this.machines.values()].slice(0, count)) {
      machine.isLost = true;
      this.rig.post({ type: "connectionClosed", pid: machine.pid });
      this.rig.post({ type: "linkBroken", address: machine.address });
    }
  }

  /** The master then wants an inventory from each, and holds their launches until it comes. */
  closeNewest(count: number): void {
    for (const pid of [...this.machines.keys()].slice(-count))
      this.rig.post({ type: "connectionClosed", pid });
  }

  proceed(): boolean {
    const answered = this.questions.splice(0, ANSWERS_PER_TURN);
    for (const { question } of answered)
      this.rig.post({ type: "agentAnswered", question, answer: "completed" });
    let registered = 0;
    for (const machine of this.holdsRegistrations ? [] : this.registering) {
      if (registered++ === REGISTRATIONS_PER_TURN) break;
      this.registering.delete(machine);
      this.rig.postMessage(machine.pid, registrationOf(machine));
    }
    return answered.length + registered > 0;
  }

  receive(effect: Effect): void {
    if (effect.type === "askAgent") this.questions.push(effect);
    if (effect.type !== "message" || effect.link?.broken) return;
    const machine = this.machines.get(effect.to);
    if (machine && !machine.isLost) this.take(machine, effect);
  }

  private take(machine: Machine, { message: { name, body }, fromActor }: MessageEffect): void {
    if (name === "registered") machine.id = body.slave_id;
    else if (name === "reregistered") this.reregistered++;
    else if (name === "runTask") this.run(machine, body);
    else if (name === "shutdownFramework") this.stop(machine, body.framework_id.value);
    else if (name === "ping") {
      this.rig.postMessage(machine.pid, { name: "pong", body: {} }, fromActor);
      if (!body.connected) this.registering.add(machine);
    } else if (name === "acknowledge") {
      this.acknowledged++;
      const serial = serialOf(body.task_id);
      if (this.runsShortTasks && Buffer.compare(body.uuid, uuidOf(serial, 1)) === 0)
        this.report(machine, body.framework_id.value, serial, "TASK_FINISHED");
    }
  }

  private run(machine: Machine, { framework: sent, task }: RunTaskMessage): void {
    const framework = this.frameworks.get(sent.id?.value) ?? sent;
    this.frameworks.set(sent.id?.value, framework);
    const serial = serialOf(task.task_id);
    if (!this.runsShortTasks) {
      machine.tasks.set(framework, [...(machine.tasks.get(framework) ?? []), serial]);
      this.running++;
    }
    this.report(machine, framework.id?.value ?? "", serial, "TASK_RUNNING");
  }

  private stop({ tasks }: Machine, frameworkId: string): void {
    const framework = this.frameworks.get(frameworkId);
    if (!framework) return;
    this.running -= tasks.get(framework)?.length ?? 0;
    tasks.delete(framework);
  }

  private report(machine: Machine, frameworkId: string, serial: number, state: TaskState): void {
    const slave_id = machine.id ?? { value: "" };
    const status = taskStatus(serial, slave_id, state);
    const { executor_id, timestamp = 0, uuid } = status;
    const framework_id = { value: frameworkId };
    const update = { framework_id, executor_id, slave_id, status, timestamp, uuid, latest_state: state };
    this.rig.postMessage(machine.pid, { name: "statusUpdate", body: { update, pid: machine.pid } });
  }
}

function registrationOf({ number, id, tasks: running }: Machine): FromAgent {
  const resources = [
    scalar("cpus", TASKS_PER_AGENT * TASK_CPUS),
    scalar("mem", TASKS_PER_AGENT * TASK_MEM),
    scalar("disk", 100_000),
    { name: "ports", type: "RANGES", ranges: { range: [{ begin: 31_000, end: 32_000 }] } } as const,
  ];
  const body: RegisterSlaveMessage = {
    slave: { hostname: `agent-${number}.example.com`, port: 5051, resources, id },
    version: "1.12.0",
    agent_capabilities: CAPABILITIES.map((type) => ({ type })),
    resource_version_uuid: { value: uuidOf(number) },
  };
  if (!id) return { name: "register", body };
  const tasks = [...running].flatMap(([framework, serials]) =>
    serials.map((serial) => runningTask(serial, id, framework.id ?? id, framework.roles?.[0] ?? "*")),
  );
  return {
    name: "reregister",
    body: amended<ReregisterSlaveMessage>(body, { frameworks: [...running.keys()], tasks }),
  };
}
