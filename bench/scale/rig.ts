import { randomUUID } from "node:crypto";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { FROM_AGENT, type FromAgent, TO_AGENT } from "../../dist/cluster/agent-protocol.js";
import { Cluster } from "../../dist/cluster/cluster.js";
import type { Effect } from "../../dist/cluster/effects.js";
import type { Input } from "../../dist/cluster/inputs.js";
import { Recovery } from "../../dist/cluster/recovery.js";
import { openRegistry } from "../../dist/registry/lmdb-registry.js";
import type { LocalRegistry } from "../../dist/registry/registry.js";
import { Call, Event } from "../../dist/wire/generated/scheduler.js";
import { fromJson, toJson } from "../../dist/wire/json.js";
import { decode, encode } from "../../dist/wire/protobuf.js";
import type { MessageType } from "../../dist/wire/schema.js";
import { pausesDuring } from "./collector.js";
import { CONFIG } from "./config.js";
import { Meter } from "./meter.js";

export interface Peer {
  /** Is shown every effect, and picks out its own. */
  receive(effect: Effect): void;
  /** Sends what it has held back for the next turn, and says whether there was any. */
  proceed(): boolean;
}

/**
 * V8 does not mark from the stack until a collection's last pause. A cluster that only running code refers to would
 * all be marked in that pause, which takes seconds. The real master's is held by its server.
 */
const inUse = new Set<Rig>();

/** The built core and the LMDB registry, driven as the master's loop drives them, on a virtual clock. */
export class Rig {
  readonly peers: Peer[] = [];
  meter = new Meter();
  nowMs = Date.now();
  turnMs = 1;
  private running: Cluster | undefined;
  private arrivals: (() => Input)[] = [];

  private constructor(
    readonly workDir: string,
    readonly registry: LocalRegistry,
  ) {}

  static async use<T>(run: (rig: Rig) => Promise<T>): Promise<T> {
    const workDir = await mkdtemp(join(tmpdir(), "holdfast-scale-"));
    const rig = new Rig(workDir, await openRegistry(workDir));
    inUse.add(rig);
    try {
      rig.start();
      return await run(rig);
    } finally {
      inUse.delete(rig);
      await rig.registry.close();
      await rm(rig.workDir, { recursive: true });
    }
  }

  get cluster(): Cluster {
    if (!this.running) throw new Error("The core is stopped");
    return this.running;
  }

  stop(): void {
    this.running = undefined;
  }

  start(): void {
    const recovery = new Recovery(CONFIG, { id: randomUUID(), ip: 0, port: 5050 });
    this.running = this.meter.blocking("core", () => {
      // It reads them as it goes, so that counts as its time.
      for (const [key, record] of this.registry.records()) recovery.take(key, record);
      Array.from(recovery.finish(this.nowMs));
      return new Cluster(recovery);
    });
  }

  post(input: Input): void {
    this.arrivals.push(() => input);
  }

  /** Inputs pass through the codecs, so that the core keeps what it would keep in production. */
  postMessage(from: string, { name, body }: FromAgent, actor = "master"): void {
    const type: MessageType = FROM_AGENT[name];
    const bytes = encode(type, body);
    this.arrivals.push(() => {
      const message = { name, body: decode(type, bytes) } as FromAgent;
      return { type: "agentMessage", from, actor, message };
    });
  }

  postCall(streamId: string, call: Call): void {
    const bytes = Buffer.from(toJson(Call, call));
    const from = { kind: "http", streamId } as const;
    this.arrivals.push(() => ({ type: "schedulerCall", from, call: fromJson(Call, bytes.toString()) }));
  }

  /** Measures `work` by itself. */
  async measure(work: () => Promise<void> | void): Promise<Meter> {
    const meter = new Meter();
    this.meter = meter;
    meter.pauses = await pausesDuring(work);
    this.meter = new Meter();
    return meter;
  }

  /** Takes turns until nobody has anything to do at present. */
  async settle(): Promise<void> {
    for (let isBusy = true; isBusy; ) {
      await this.turn();
      const proceeded = this.peers.map((peer) => peer.proceed());
      isBusy =
        proceeded.includes(true) || this.arrivals.length > 0 || this.cluster.nextWakeMs() <= this.nowMs;
    }
  }

  /** Lets time pass in steps, so that agents answer their pings on the way. */
  async advance(durationMs: number): Promise<void> {
    const endMs = this.nowMs + durationMs;
    for (await this.settle(); this.nowMs < endMs; await this.settle())
      this.nowMs = Math.min(endMs, Math.max(this.nowMs, this.cluster.nextWakeMs()));
  }

  private async turn(): Promise<void> {
    const { cluster, meter } = this;
    const startMs = performance.now();
    this.nowMs += this.turnMs;
    const inputs = meter.blocking("codecs", () => this.arrivals.splice(0).map((read) => read()));
    const { writes, effects } = meter.blocking("core", () => {
      for (const input of inputs) {
        const outcome = cluster.apply(input, this.nowMs);
        if ("message" in outcome) throw new Error(`The core refused an input: ${outcome.message}`);
      }
      return cluster.endTurn(this.nowMs);
    });
    if (writes.length > 0) {
      const commit = meter.blocking("registry", () => this.registry.commit(writes));
      await meter.waiting("registry", commit);
    }
    meter.blocking("codecs", () => effects.forEach(encodeEffect));
    meter.endTurn(startMs, writes.length, effects.length);
    for (const effect of effects) for (const peer of this.peers) peer.receive(effect);
  }
}

function encodeEffect(effect: Effect): void {
  if (effect.type === "event") toJson(Event, effect.event);
  else if (effect.type === "message") {
    const type: MessageType = TO_AGENT[effect.message.name];
    encode(type, effect.message.body);
  }
}
