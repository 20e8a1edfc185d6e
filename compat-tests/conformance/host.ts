/** A master that cases use one after another. */
import { rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { isObject, type Json, type JsonObject } from "../replay/recording.js";
import { TestCluster } from "../support/cluster.js";
import { JSON_TYPE, send } from "../support/http.js";
import { Names } from "./names.js";
import { at, listAt } from "./resource-text.js";
import type { Side } from "./script.js";
import { PRINCIPALS, SECRET } from "./stage.js";

const USUAL_FLAGS = {
  hostname: "master",
  allocation_interval: "10ms",
  credentials: { credentials: PRINCIPALS.map((principal) => ({ principal, secret: SECRET })) },
};

export class Host {
  readonly authorization = `Basic ${Buffer.from(`admin:${SECRET}`).toString("base64")}`;
  cluster = new TestCluster();
  names = new Names();
  side: Side = "holdfast";
  private isFit = false;
  /** No call takes a weight away. */
  private firstWeights = "";
  /** For the next case, whose master was started with other flags. */
  private isSpoilt = false;

  /** @param slowness Multiplies the time for which a master must be quiet. */
  constructor(
    private readonly flags: JsonObject,
    private readonly command?: readonly string[],
    public slowness = 1,
  ) {}

  /** Holdfast needs none when its lines are known, since nothing of it waits but for the allocation interval. */
  get quietMs(): { recording: number; expecting: number } {
    return { recording: 100 * this.slowness, expecting: this.side === "mesos" ? 30 * this.slowness : 0 };
  }

  async prepare(): Promise<void> {
    if (!this.isFit) await this.startAfresh();
    this.isFit = false;
  }

  async restart(changes: JsonObject, isEmpty: boolean): Promise<void> {
    const { master } = this.cluster;
    await master.kill();
    if (isEmpty) await rm(master.workDir, { recursive: true });
    this.isSpoilt ||= Object.keys(changes).length > 0;
    await this.start({ ...changes, port: master.port });
  }

  /** A master that has died, or that refuses any of it, is replaced before the next case. */
  async tidyUp(agents: Iterable<string>, frameworks: Iterable<string>): Promise<void> {
    const { names } = this;
    const ids = (all: Iterable<string>) =>
      [...all].filter((name) => names.idOf(name) !== name).map((name) => ({ value: names.idOf(name) }));
    try {
      for (const agent_id of ids(agents)) await this.call("MARK_AGENT_GONE", { agent_id });
      for (const framework_id of ids(frameworks)) await this.call("TEARDOWN", { framework_id });
      const quotas = listAt(await this.call("GET_QUOTA"), "get_quota", "status", "configs");
      const set = quotas.filter((quota) => at(quota, "limits") ?? at(quota, "guarantees"));
      if (set.length > 0)
        await this.call("UPDATE_QUOTA", {
          force: true,
          quota_configs: set.map((quota) => ({ role: at(quota, "role") ?? "" })),
        });
      const status = at(await this.call("GET_MAINTENANCE_STATUS"), "get_maintenance_status", "status");
      const machines = listAt(status, "down_machines");
      if (machines.length > 0) await this.call("STOP_MAINTENANCE", { machines });
      if (listAt(status, "draining_machines").length > 0)
        await this.call("UPDATE_MAINTENANCE_SCHEDULE", { schedule: {} });
      const state = at(await this.call("GET_STATE"), "get_state");
      const left = [
        ...listAt(state, "get_agents", "agents"),
        ...listAt(state, "get_agents", "recovered_agents"),
        ...listAt(state, "get_frameworks", "frameworks"),
      ];
      this.isFit = !this.isSpoilt && left.length === 0 && (await this.weights()) === this.firstWeights;
    } catch {
      this.isFit = false;
    }
    names.endCase();
  }

  close(): Promise<void> {
    return this.cluster.close();
  }

  private async startAfresh(): Promise<void> {
    await this.cluster.close();
    [this.cluster, this.names, this.isSpoilt] = [new TestCluster(), new Names(), false];
    await this.start({});
    this.firstWeights = await this.weights().catch(() => "");
    const version = await send(this.cluster.master.port, { path: "/version" });
    this.side = version.text.includes("holdfast_version") ? "holdfast" : "mesos";
  }

  private async weights(): Promise<string> {
    return JSON.stringify(await this.call("GET_WEIGHTS"));
  }

  private async start(changes: JsonObject): Promise<void> {
    const flags: Record<string, string> = {};
    const all: JsonObject = { ...USUAL_FLAGS, ...this.flags, ...changes };
    for (const [name, value] of Object.entries(all)) {
      const file = join(this.cluster.dir, name);
      const isFile = isObject(value) || name === "whitelist";
      if (isFile)
        await writeFile(file, isObject(value) ? JSON.stringify(value) : String(value), { mode: 0o600 });
      if (value !== null) flags[name] = isFile ? `file://${file}` : String(value);
    }
    await this.cluster.startMaster(flags, this.command, this.authorization);
  }

  private async call(type: string, body?: JsonObject): Promise<Json> {
    const headers = { "Content-Type": JSON_TYPE, Authorization: this.authorization };
    const request = { path: "/api/v1", headers, body: JSON.stringify({ type, [type.toLowerCase()]: body }) };
    const { status, text } = await send(this.cluster.master.port, request);
    if (status === 401 || status === 403) throw new Error(`${type} got ${status}`);
    return status === 200 && text ? JSON.parse(text.replace(/:(-?Infinity)\b/g, ':"$1"')) : {};
  }
}
