/** Plays the steps of one case to one master. */
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import { send } from "../support/http.js";
import { type Command, parseCommand } from "./command.js";
import type { Host } from "./host.js";
import { Agent } from "./peers/agent.js";
import { Operator } from "./peers/operator.js";
import { Scheduler } from "./peers/scheduler.js";
import { Stage } from "./stage.js";

/** Gives a step's own lines. For a read it asks again each time. */
type Look = () => string[] | Promise<string[]>;

const NOTHING: Look = () => [];

const LOOK_INTERVAL_MS = 5;

export class Session {
  private readonly stage: Stage;
  private readonly operator: Operator;
  private readonly agents = new Map<string, Agent>();
  private readonly schedulers = new Map<string, Scheduler>();
  private metricsBefore = new Map<string, number>();

  constructor(private readonly host: Host) {
    this.stage = new Stage(host.cluster, host.names);
    this.operator = new Operator(this.stage);
  }

  /** Metrics are shown as their change since this. */
  async noteMetrics(): Promise<void> {
    this.metricsBefore = await this.operator.metrics();
  }

  /** Gives the step's lines: as soon as they are those expected, or without any, once the master is quiet. */
  async play(text: string, expected?: readonly string[], patienceMs = 0): Promise<string[]> {
    const command = parseCommand(text);
    this.stage.beginStep();
    for (const { offers } of this.schedulers.values()) offers.beginStep();
    const look = await this.perform(command);
    const lines = async () => [
      ...(await look()),
      ...this.stage.lines,
      ...[...this.schedulers].flatMap(([name, { offers }]) =>
        offers.lines().map((line) => `${name} < ${line}`),
      ),
    ];
    if (!expected?.length) await sleep(command.takesMs);
    const endMs = performance.now() + command.takesMs + patienceMs;
    for (;;) {
      await this.settle(expected ? this.host.quietMs.expecting : this.host.quietMs.recording);
      const seen = await lines();
      if (!expected || isDeepStrictEqual(seen, expected) || performance.now() > endMs) return seen;
      await sleep(LOOK_INTERVAL_MS);
    }
  }

  /** Leaves the master without this case's agents, frameworks, quota and schedule. */
  async close(): Promise<void> {
    const { stage, operator } = this;
    stage.headers = {};
    operator.close();
    for (const peer of [...this.agents.values(), ...this.schedulers.values()]) await peer.close();
    await stage.finishWork();
    await this.host.tidyUp(this.agents.keys(), this.schedulers.keys());
  }

  /** Holdfast answers a read only once all that came before has been acted on. Mesos has to be given time. */
  private async settle(quietMs: number): Promise<void> {
    const { stage } = this;
    for (let before = -1; before !== stage.activity; ) {
      await stage.finishWork();
      before = stage.activity;
      await send(stage.port, {
        path: "/maintenance/schedule",
        headers: { Authorization: this.host.authorization },
      });
      if (quietMs > 0) await sleep(quietMs);
      await stage.finishWork();
    }
  }

  private async perform(command: Command): Promise<Look> {
    const { stage, operator, agents, schedulers } = this;
    const { subject, verb, words } = command;
    if (/^a\d$/.test(subject)) {
      if (!agents.has(subject)) agents.set(subject, await Agent.create(stage, subject));
      await agents.get(subject)?.perform(command);
    } else if (/^[fd]\d$/.test(subject)) return this.performAsScheduler(command);
    else if (/^o\d$/.test(subject)) {
      if (verb === "subscribe") return constant(await operator.subscribe(command));
      operator.close(subject);
    } else if (subject === "GET" || (subject === "op" && verb.startsWith("GET_")))
      return () => operator.request(command);
    else if (subject === "op" || subject === subject.toUpperCase())
      return constant(await operator.request(command));
    else if (subject === "metrics") return () => this.metricLines([verb, ...words]);
    else if (subject === "show") stage.selectors = verb ? [verb, ...words] : [];
    else if (subject === "watch") for (const kind of [verb, ...words]) stage.watched.add(kind);
    else if (subject === "headers") stage.headers = command.fields;
    else if (subject === "master") {
      operator.close();
      for (const peer of [...agents.values(), ...schedulers.values()]) await peer.masterRestarted();
      await this.host.restart(command.fields, verb === "replace");
      this.metricsBefore.clear();
    } else if (subject !== "wait") throw new Error(`No step begins with "${subject}"`);
    return NOTHING;
  }

  private async performAsScheduler(command: Command): Promise<Look> {
    const { stage, schedulers } = this;
    const { subject, verb } = command;
    const scheduler = schedulers.get(subject) ?? (await Scheduler.create(stage, subject, schedulers));
    schedulers.set(subject, scheduler);
    if (verb === "offers") return () => scheduler.offers.lines(true);
    if (verb === "alone") {
      for (const other of schedulers.values()) {
        if (other === scheduler) continue;
        await other.perform(parseCommand("f0 SUPPRESS"));
        await this.settle(this.host.quietMs.expecting);
        await other.perform(parseCommand("f0 decline"));
      }
      await this.settle(this.host.quietMs.expecting);
    }
    const status = await scheduler.perform(verb === "alone" ? parseCommand("f0 REVIVE") : command);
    return constant(status === undefined ? [] : [String(status)]);
  }

  private async metricLines(names: readonly string[]): Promise<string[]> {
    const now = await this.operator.metrics();
    return names.map((name) => {
      const change = (now.get(name) ?? Number.NaN) - (this.metricsBefore.get(name) ?? 0);
      return `${name}: ${Number.isNaN(change) ? "none" : Math.round(change * 1000) / 1000}`;
    });
  }
}

function constant(lines: string[]): Look {
  return () => lines;
}
