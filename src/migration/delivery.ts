/** Gives a Mesos leader the settings that were saved from Holdfast, and compares the two. */

import { setTimeout as sleep } from "node:timers/promises";
import { tolerate } from "../client/errors.js";
import { Operator } from "../client/operator.js";
import type { Credential } from "../flags/credentials.js";
import { readTls } from "../flags/libprocess-variables.js";
import { PingSlaveMessage } from "../wire/generated/internal.js";
import { Links } from "../wire/libprocess/links.js";
import { addressOf, parsePid } from "../wire/libprocess/pid.js";
import { encode } from "../wire/protobuf.js";
import { CONNECT_TIMEOUT_MS } from "../wire/tls/dial.js";
import type { Saved } from "./saved.js";
import {
  agentOf,
  inBulk,
  isSame,
  machinesOf,
  type Setting,
  type Settings,
  settingOfWeight,
  settingsOf,
} from "./settings.js";
import { flagOf, type Survey, survey } from "./survey.js";

/** Until it is deactivated, an agent that has returned to Mesos is offered. So those are asked after this often. */
const RETRY_MS = 10;
const SURVEY_INTERVAL_MS = 1000;

export interface DeliveryOptions {
  readonly master: string;
  readonly credential: Credential | undefined;
  readonly saved: Saved;
  /** Whether Mesos has only just begun to lead, so that nothing in it can be newer than the saved settings. */
  readonly isFresh: boolean;
  /** Without ZooKeeper, a stock agent notices another master only when it misses the pings. */
  readonly callsAgents: boolean;
  readonly timeoutMs: number;
  onProgress(): Promise<void>;
}

/** As `holdfast export --json` prints it. */
export interface Comparison {
  readonly same: readonly string[];
  /** Mesos lacks these, or has other values. */
  readonly different: readonly string[];
  readonly only_in_mesos: readonly string[];
  /** They are about agents that Holdfast had lost touch with, and Mesos does not know. */
  readonly not_carried: readonly string[];
  /** The ids of agents that have yet to return. */
  readonly awaited_agents: readonly string[];
  /** The names of v0 frameworks that Mesos has not heard from. */
  readonly silent_drivers: readonly string[];
}

export class Delivery {
  private readonly operator: Operator;

  constructor(private readonly options: DeliveryOptions) {
    this.operator = new Operator({ master: options.master, credential: options.credential });
  }

  async run(): Promise<Comparison> {
    const { saved, callsAgents, timeoutMs } = this.options;
    const endMs = performance.now() + timeoutMs;
    const finished = new AbortController();
    await this.applyToAgents();
    // It goes on beside the rest, which can take seconds in a large cluster.
    const chasing = this.chaseAgents(finished.signal);
    chasing.catch(() => finished.abort());
    try {
      let found = await this.survey();
      await this.applyInBulk(settingsOf(found));
      if (callsAgents)
        await call(
          absentFrom(found, saved).map((id) => saved.agents[id] ?? ""),
          found.master?.pid,
        );
      while (absentFrom(found, saved).length > 0 && performance.now() < endMs && !finished.signal.aborted) {
        await sleep(SURVEY_INTERVAL_MS);
        found = await this.survey();
      }
    } finally {
      finished.abort();
      await chasing;
    }
    await this.applyToAgents(true);
    await this.applyInBulk(settingsOf(await this.survey()));
    await this.finishRemovals();
    return compare(saved, await this.survey());
  }

  private survey(): Promise<Survey> {
    return survey(this.options.master, this.options.credential);
  }

  private get pending(): [string, Setting][] {
    const { settings, applied } = this.options.saved;
    return [...settings].filter(([name]) => !applied.has(name));
  }

  private async applied(names: Iterable<string>): Promise<void> {
    for (const name of names) this.options.saved.applied.add(name);
    await this.options.onProgress();
  }

  private async chaseAgents(finished: AbortSignal): Promise<void> {
    for (const startMs = performance.now(); !finished.aborted; ) {
      await this.applyToAgents();
      // Mesos logs each refusal, so an agent that stays away is asked after less and less often.
      await sleep(Math.min(SURVEY_INTERVAL_MS, RETRY_MS + (performance.now() - startMs) / 200));
    }
  }

  /** Mesos refuses a call about an agent that it does not know yet. */
  private async applyToAgents(evenIfAway = false): Promise<void> {
    const done: string[] = [];
    for (const [name, setting] of this.pending) {
      const id = agentOf(setting);
      if (id === undefined || !(evenIfAway || id in this.options.saved.agents)) continue;
      if (await this.attempt(setting)) done.push(name);
    }
    if (done.length > 0) await this.applied(done);
  }

  private async applyInBulk(own: Settings): Promise<void> {
    // Mesos refuses to drain an agent whose machine has a window, so that waits for the drain.
    const draining = new Set(
      this.pending.map(
        ([, { drain_agent }]) =>
          parsePid(this.options.saved.agents[drain_agent?.agent_id.value ?? ""] ?? "")?.host,
      ),
    );
    const mustWait = (setting: Setting) =>
      machinesOf(setting).some(({ ip }) => ip !== undefined && draining.has(ip));
    const pending = this.pending.filter(
      ([, setting]) => agentOf(setting) === undefined && !mustWait(setting),
    );
    // What an operator has set in Mesos meanwhile is newer. What its --weights gave it is not.
    const seeded = await this.seededWeights();
    const mayReplace = (theirs: Setting | undefined) =>
      this.options.isFresh || !theirs || seeded.some((each) => isSame(each, theirs));
    // A machine cannot be taken down twice.
    const chosen = pending.filter(
      ([name, setting]) => !isSame(setting, own.get(name)) && mayReplace(own.get(name)),
    );
    for (const setting of inBulk(new Map(chosen), own)) await this.operator.call(setting);
    await this.applied(pending.map(([name]) => name));
  }

  private async seededWeights(): Promise<Setting[]> {
    const text = (await flagOf(this.operator, "weights")) ?? "";
    return Array.from(text.matchAll(/([^,=]+)=([^,]+)/g), ([, role, weight]) =>
      settingOfWeight({ role, weight: Number(weight) }),
    );
  }

  /** Mesos takes the tasks of a framework that was being removed for live ones. */
  private async finishRemovals(): Promise<void> {
    for (const value of this.options.saved.removing)
      await this.attempt({ type: "TEARDOWN", teardown: { framework_id: { value } } });
  }

  private async attempt(setting: Setting): Promise<boolean> {
    return (await this.operator.call(setting).catch(tolerate(400, 404))) !== undefined;
  }
}

function absentFrom({ agents, absentAgents }: Survey, saved: Saved): string[] {
  const known = new Set([
    ...(agents.agents ?? []).map(({ agent_info }) => agent_info.id?.value),
    ...absentAgents.filter(({ fate }) => fate === "GONE").map(({ id }) => id.value),
  ]);
  return Object.keys(saved.agents).filter((id) => !known.has(id));
}

/** A ping that says "not connected" makes an agent register again, with the master that it was given. */
async function call(pids: readonly string[], masterPid = ""): Promise<void> {
  const links = new Links({
    tls: readTls(process.env, "client"),
    onBroken() {},
    limits: { lingerMs: CONNECT_TIMEOUT_MS },
  });
  const ping = encode(PingSlaveMessage, { connected: false });
  for (const pid of pids)
    links.send(`holdfast-export@${addressOf(masterPid)}`, pid, PingSlaveMessage.name, ping);
  await links.close();
}

function compare(saved: Saved, found: Survey): Comparison {
  const own = settingsOf(found);
  const same: string[] = [];
  const different: string[] = [];
  const not_carried: string[] = [];
  for (const [name, setting] of saved.settings) {
    const id = agentOf(setting);
    // A drain can end with its agent gone.
    if (isSame(setting, own.get(name)) || own.has(`the end of ${id}`)) same.push(name);
    else if (id !== undefined && !(id in saved.agents)) not_carried.push(name);
    else different.push(name);
  }
  const connected = (found.frameworks.frameworks ?? []).filter(({ connected }) => connected);
  const heard = new Set(connected.map(({ framework_info }) => framework_info.id?.value));
  return {
    same,
    different,
    only_in_mesos: [...own.keys()].filter((name) => !saved.settings.has(name)),
    not_carried,
    awaited_agents: absentFrom(found, saved),
    silent_drivers: Object.entries(saved.drivers).flatMap(([id, name]) => (heard.has(id) ? [] : [name])),
  };
}
