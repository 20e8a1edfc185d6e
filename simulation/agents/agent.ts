import type { FromAgent, ToAgent } from "../../src/cluster/agent-protocol.js";
import type { AgentAnswer } from "../../src/cluster/inputs.js";
import type { Timer } from "../../src/collections/timers.js";
import { parseResources } from "../../src/resources/parse.js";
import type { MasterSlaveConnection } from "../../src/wire/generated/internal.js";
import type { AgentID, AgentInfo, UUID } from "../../src/wire/generated/mesos.js";
import { Amounts } from "../amounts.js";
import { type Stage, Violation } from "../stage.js";

/** Small, so that it fills up, and with a static reservation, so that roles differ. */
const HARDWARE = parseResources("cpus:2.5;cpus(db):0.5;mem:512;disk:100;ports:[31000-31002]");

/** Mesos's values. */
const DEFAULT_PING_TIMEOUT_MS = 75_000;
const MAX_BACKOFF_MS = 60_000;

/** An agent's end of its connection to the master. */
export interface Uplink {
  send(message: FromAgent, actor?: string): void;
  /** Calls back at once if the master asks for no credential, and never if an answer is lost. */
  authenticate(onDone: () => void): void;
  close(): void;
  agentDied(): void;
}

/** Something that really holds resources on a machine, or will with no further word from the master. */
export interface Work {
  readonly kind: "task" | "executor";
  readonly frameworkId: string;
  readonly id: string;
  readonly amounts: Amounts;
}

/** A machine and its agent's process: what both kinds of agent have in common. */
export abstract class ModelAgent {
  readonly name: string;
  readonly pid: string;
  readonly hardware = Amounts.ofWire(HARDWARE);
  /** The truth that the master's claims are checked against. */
  readonly work = new Set<Work>();
  id: string | undefined;
  state: "DOWN" | "DISCONNECTED" | "RUNNING" | "TERMINATING" = "DOWN";
  protected resourceVersion: UUID = { value: new Uint8Array(16) };
  /** While the machine hangs, nothing that is told to stop can. */
  private isHung = false;
  private delayed: (() => void)[] = [];
  private isAuthenticated = false;
  private lives = 0;
  private boots = 0;
  private pingTimeoutMs = DEFAULT_PING_TIMEOUT_MS;
  private pingTimer: Timer | undefined;
  private registrationTimer: Timer | undefined;

  constructor(
    readonly stage: Stage,
    protected readonly uplink: Uplink,
    private readonly number: number,
  ) {
    this.name = `agent${number}`;
    this.pid = `slave(1)@10.0.0.${number}:5051`;
  }

  /** Otherwise it does so only when it takes its master for lost. */
  protected abstract readonly authenticatesEachTime: boolean;

  abstract receive(message: ToAgent, fromActor: string): void;
  abstract listFramework(frameworkId: string): AgentAnswer;
  abstract uplinkBroke(): void;
  /** What it has that a finished run must not leave behind. */
  abstract leftovers(): string[];
  protected abstract sendRegistration(): void;
  protected abstract pingsStopped(): void;
  protected abstract stopEverything(): void;
  /** Loses what is not checkpointed. */
  protected abstract forgetMemory(): void;
  protected abstract forgetDisk(): void;
  protected abstract recover(): void;

  get isUp(): boolean {
    return this.state !== "DOWN";
  }

  get wireId(): AgentID {
    return { value: this.id ?? "" };
  }

  get info(): AgentInfo {
    const id = this.id === undefined ? undefined : this.wireId;
    return { id, hostname: `10.0.0.${this.number}`, port: 5051, resources: HARDWARE };
  }

  start(): void {
    if (this.isUp) return;
    this.stage.note?.(this.name, "starts");
    this.state = "DISCONNECTED";
    this.resourceVersion = { value: this.stage.random.uuid() };
    this.recover();
    this.registerSoon();
    this.awaitPing();
    this.catchUp();
  }

  crash(downMs: number): void {
    if (!this.isUp) return;
    this.stage.note?.(this.name, "exits");
    this.state = "DOWN";
    this.lives++;
    this.forgetMemory();
    this.uplink.agentDied();
    this.stage.after(downMs, () => this.start());
  }

  /** The machine comes back with no processes and an empty disk. */
  wipe(downMs: number): void {
    this.crash(downMs);
    this.stage.note?.(this.name, "is wiped");
    this.boots++;
    this.id = undefined;
    this.work.clear();
    this.forgetDisk();
  }

  /** What SIGUSR1 does. */
  unregister(): void {
    if (this.state !== "RUNNING") return;
    this.send({ name: "unregister", body: { slave_id: this.wireId } });
    this.terminate();
  }

  setHung(isHung: boolean): void {
    this.isHung = isHung;
    this.catchUp();
  }

  send(message: FromAgent): void {
    this.uplink.send(message);
  }

  /** A timer of the agent's process, which dies with it. */
  later(delayMs: number, action: () => void): Timer {
    const { lives } = this;
    return this.stage.after(delayMs, () => {
      if (lives === this.lives) action();
    });
  }

  /** Something that a task's process does. An agent that is down learns of it when it is back. */
  inProcess(delayMs: number, action: () => void, isStop = false): void {
    const { boots } = this;
    const attempt = () => {
      if (boots !== this.boots) return;
      if (isStop && this.isHung) this.stage.reach.count("shutdown hung");
      if (!this.isUp || (isStop && this.isHung)) this.delayed.push(attempt);
      else action();
    };
    this.stage.after(delayMs, attempt);
  }

  /** Has a process end that was told to. */
  stopProcess(onGone: () => void): void {
    this.inProcess(this.stage.random.delay(300, 4000), onGone, true);
  }

  /** How long a new task runs if it is left alone. Half of them never end by themselves. */
  lifetimeMs(): number | undefined {
    return this.stage.random.percent(50) ? this.stage.random.between(1, 4000) : undefined;
  }

  inUse(): Amounts {
    const sum = new Amounts();
    for (const { amounts } of this.work) sum.add(amounts);
    return sum;
  }

  occupy(work: Work): void {
    for (const port of work.amounts.ports) {
      this.stage.reach.count("port used");
      if ([...this.work].some(({ amounts }) => amounts.ports.includes(port)))
        throw new Violation("double booking", `two tasks on ${this.name} have port ${port}`);
    }
    this.work.add(work);
    const inUse = this.inUse();
    if (inUse.exceeds(this.hardware))
      throw new Violation("double booking", `${this.name} runs ${inUse}, and has only ${this.hardware}`);
  }

  /** Stops all work, and then exits to come back as a new agent. */
  protected terminate(): void {
    if (this.state === "TERMINATING") return;
    this.state = "TERMINATING";
    this.stopEverything();
    const exitWhenIdle = () => {
      if (this.work.size === 0) this.wipe(this.stage.random.delay(1000, 5000));
      else this.later(500, exitWhenIdle);
    };
    this.later(1, exitWhenIdle);
  }

  protected accepted(connection: MasterSlaveConnection | undefined): void {
    this.state = "RUNNING";
    this.pingTimeoutMs = (connection?.total_ping_timeout_seconds ?? 0) * 1000 || DEFAULT_PING_TIMEOUT_MS;
    this.registrationTimer?.cancel();
    this.awaitPing();
  }

  protected answerPing(fromActor: string): void {
    this.awaitPing();
    this.uplink.send({ name: "pong", body: {} }, fromActor);
  }

  /** It takes its master for lost. */
  protected registerSoon(): void {
    if (this.state === "TERMINATING") return;
    this.state = "DISCONNECTED";
    this.isAuthenticated = false;
    this.registerWithin(500);
  }

  /** Again and again, with random waits, so duplicates cross the answer to the first. */
  private registerWithin(backoffMs: number): void {
    const register = () => {
      this.isAuthenticated = !this.authenticatesEachTime;
      if (this.state === "DISCONNECTED") this.sendRegistration();
    };
    this.registrationTimer?.cancel();
    this.registrationTimer = this.later(this.stage.random.between(1, backoffMs), () => {
      if (this.state !== "DISCONNECTED") return;
      if (this.isAuthenticated) register();
      else this.uplink.authenticate(register);
      this.registerWithin(Math.min(backoffMs * 2, MAX_BACKOFF_MS));
    });
  }

  private awaitPing(): void {
    this.pingTimer?.cancel();
    this.pingTimer = this.later(this.pingTimeoutMs, () => {
      this.pingsStopped();
      this.awaitPing();
    });
  }

  private catchUp(): void {
    for (const attempt of this.delayed.splice(0)) this.stage.after(1, attempt);
  }
}
