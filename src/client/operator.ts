import type {
  AgentRow,
  AwaitedRow,
  FileRow,
  FilesQuery,
  FrameworkQuery,
  FrameworkRow,
  HeldDecision,
  HeldRow,
  HistoryQuery,
  HistoryRow,
  LogPiece,
  LogQuery,
  MachineRow,
  OfferExplanation,
  Overview,
  Page,
  Paging,
  Query,
  ReservationQuery,
  ReservationRow,
  RoleRow,
  TaskAddress,
  TaskQuery,
  TaskRow,
  Viewer,
  WhyQuery,
} from "../reports/shapes.js";
import { ScheduleAmendment } from "../wire/generated/holdfast.js";
import { Call, Event, Response } from "../wire/generated/master.js";
import { parseMesosJson } from "../wire/json.js";
import { decodeAs, MediaType } from "../wire/media.js";
import { CONNECTION, type ConnectionOptions, mediaTypeOf } from "./connection.js";
import {
  boolean,
  type Checks,
  callback,
  checked,
  formOf,
  type Id,
  number,
  oneOf,
  signal,
  text,
  type WithIds,
} from "./fields.js";
import { exchange, type Request, understand } from "./http.js";
import { isThroughZooKeeper, type Leader, locateLeader, parseMaster, unlessDeposed } from "./leader.js";
import { encodeCall, type Input, readCall, readMessage } from "./messages.js";
import { type EventOptions, type OperatorEvent, operatorEvents } from "./operator-events.js";
import { mayPass } from "./retry.js";
import { storable } from "./stored.js";

/** A ZooKeeper session for each request would be too many for a caller that polls. */
const LEADER_KEPT_MS = 5000;

const PAGING = { offset: number, limit: number };
const LIST = { ...PAGING, id: text, search: text, match: text, state: text };
const SCOPE = { framework_id: text, agent_id: text };
const TASK = { ...SCOPE, task_id: text, run: text };

export interface DrainOptions {
  /** Caps the grace period of each task's kill policy. */
  readonly maxGracePeriodSeconds?: number;
  /** Marks the agent gone once it is empty. */
  readonly markGone?: boolean;
}

/**
 * The master's operator API, and Holdfast's reports. It holds no connection that needs closing. Each request
 * is sent once, and throws a `MasterError` if it fails.
 */
export class Operator {
  readonly #connection: ConnectionOptions;
  #leader: (Leader & { readonly untilMs: number }) | undefined;

  /** The event that `JSON.stringify` made this text of. */
  static parseEvent(json: string): OperatorEvent {
    return storable(readMessage(Event, JSON.parse(json), "event")) as OperatorEvent;
  }

  constructor(options: ConnectionOptions) {
    this.#connection = checked(options, "options", CONNECTION);
    parseMaster(this.#connection.master);
  }

  /** Sends any call but SUBSCRIBE. A call with no result gives `{}`. */
  async call(
    call: Input<Call> & { readonly type: Exclude<Call["type"], "SUBSCRIBE" | undefined> },
  ): Promise<Response> {
    const mediaType = mediaTypeOf(this.#connection);
    const headers = { "content-type": mediaType, accept: mediaType };
    const { url, body } = await this.#request("api/v1", {
      headers,
      body: encodeCall(mediaType, Call, readCall(Call, call)),
    });
    return body.length === 0 ? {} : storable(understand(url, () => decodeAs(mediaType, Response, body)));
  }

  /** SUBSCRIBED with the whole state, and then each change. Once begun, it subscribes again whenever it must. */
  events(options: EventOptions = {}): AsyncGenerator<OperatorEvent, void> {
    return operatorEvents(
      this.#connection,
      checked(options, "options", { signal, onDisconnected: callback }),
    );
  }

  overview(): Promise<Overview> {
    return this.#report("overview", {}, {});
  }

  agents(query: WithIds<Query> = {}): Promise<Page<AgentRow>> {
    return this.#report("agents", query, LIST);
  }

  frameworks(query: WithIds<FrameworkQuery> = {}): Promise<Page<FrameworkRow>> {
    return this.#report("frameworks", query, { ...LIST, role: text });
  }

  tasks(query: WithIds<TaskQuery> = {}): Promise<Page<TaskRow>> {
    return this.#report("tasks", query, { ...LIST, ...SCOPE, run: text });
  }

  /** The timeline of a task, a framework, an agent or the cluster, the latest first. */
  history(query: WithIds<HistoryQuery> = {}): Promise<Page<HistoryRow>> {
    return this.#report("history", query, { ...PAGING, ...TASK });
  }

  /** The machines in the maintenance schedule. */
  maintenance(query: WithIds<Query> = {}): Promise<Page<MachineRow>> {
    return this.#report("maintenance", query, LIST);
  }

  /** Who the master takes this client for, and what its ACLs allow. */
  viewer(query: WithIds<{ readonly framework_id?: string }> = {}): Promise<Viewer> {
    return this.#report("viewer", query, { framework_id: text });
  }

  /** The agents that removals are waiting for. */
  awaited(query: WithIds<Paging & { readonly framework_id?: string }> = {}): Promise<Page<AwaitedRow>> {
    return this.#report("awaited", query, { ...PAGING, framework_id: text });
  }

  /** The orders from a backup or an import that wait for an operator. */
  held(query: WithIds<Paging & Pick<TaskQuery, "agent_id" | "framework_id">> = {}): Promise<Page<HeldRow>> {
    return this.#report("held", query, { ...PAGING, ...SCOPE });
  }

  /** Reservations and volumes, and who uses each. */
  reservations(query: WithIds<ReservationQuery> = {}): Promise<Page<ReservationRow>> {
    return this.#report("reservations", query, { ...PAGING, ...SCOPE, role: text });
  }

  /** Each role's weight, quota and use. */
  async roles(): Promise<RoleRow[]> {
    return (await this.#get<{ roles: RoleRow[] }>("roles")).roles;
  }

  /** A directory in a task's sandbox. */
  files(query: WithIds<FilesQuery>): Promise<{ readonly rows: readonly FileRow[] }> {
    return this.#report("files", query, { ...TASK, path: text });
  }

  /** What keeps each agent from being offered to a framework. */
  why(query: WithIds<WhyQuery>): Promise<OfferExplanation> {
    return this.#report("why", query, { framework_id: text, role: text, needs: text });
  }

  /** Up to 64 KiB of a task's output, or of another of its files. `data` is empty at the end of the file. */
  async readLog(query: WithIds<LogQuery>): Promise<Omit<LogPiece, "data"> & { readonly data: Buffer }> {
    const piece: LogPiece = await this.#report("logs", query, { ...TASK, file: text, offset: number });
    return { ...piece, data: Buffer.from(piece.data, "base64") };
  }

  /** Resolves once the removal is stored. The framework is REMOVING until its agents confirm. */
  async teardown(frameworkId: Id): Promise<void> {
    await this.call({ type: "TEARDOWN", teardown: { framework_id: frameworkId } });
  }

  /** Resolves once the kill is stored. The task ends later, and its framework hears of that as usual. */
  async killTask(task: WithIds<TaskAddress>): Promise<void> {
    const { framework_id, task_id, agent_id, run } = checked(task, "task", TASK);
    await this.#post("tasks/kill", { frameworkId: framework_id, taskId: task_id, agentId: agent_id, run });
  }

  /** Lets a removed framework's id be used again. */
  async dropTombstone(frameworkId: Id): Promise<void> {
    await this.#post("tombstones/drop", { frameworkId: text(frameworkId, "frameworkId") });
  }

  async decideHeld({ kind, agent, framework }: HeldRow, decision: HeldDecision): Promise<void> {
    oneOf("carry-out", "discard")(decision, "decision");
    await this.#post(`held/${decision}`, { kind, agentId: agent?.id, frameworkId: framework?.id });
  }

  async drainAgent(agentId: Id, options: DrainOptions = {}): Promise<void> {
    const { maxGracePeriodSeconds, markGone } = checked(options, "options", {
      maxGracePeriodSeconds: number,
      markGone: boolean,
    });
    const max_grace_period =
      maxGracePeriodSeconds === undefined ? undefined : durationOf(maxGracePeriodSeconds);
    await this.call({
      type: "DRAIN_AGENT",
      drain_agent: { agent_id: agentId, max_grace_period, mark_gone: markGone },
    });
  }

  async reactivateAgent(agentId: Id): Promise<void> {
    await this.call({ type: "REACTIVATE_AGENT", reactivate_agent: { agent_id: agentId } });
  }

  /** Releases what the agent holds, on your word that its machine is off. */
  async markAgentGone(agentId: Id): Promise<void> {
    await this.call({ type: "MARK_AGENT_GONE", mark_agent_gone: { agent_id: agentId } });
  }

  /** Gives these machines the window, or without one takes them out of the schedule. All others stay as they are. */
  async amendSchedule(amendment: Input<ScheduleAmendment>): Promise<void> {
    const message = readMessage(ScheduleAmendment, amendment, "amendment");
    const body = encodeCall(MediaType.json, ScheduleAmendment, message);
    await this.#request("holdfast/maintenance/amend", { headers: { "content-type": MediaType.json }, body });
  }

  async #report<T, Q extends object>(name: string, query: Q, checks: Checks<NoInfer<Q>>): Promise<T> {
    return this.#get(`holdfast/${name}?${formOf(checked(query, "query", checks))}`);
  }

  async #get<T>(path: string): Promise<T> {
    const { url, body } = await this.#request(path);
    return understand(url, () => parseMesosJson(body.toString()));
  }

  async #post(name: string, form: object): Promise<void> {
    const headers = { "content-type": "application/x-www-form-urlencoded" };
    await this.#request(`holdfast/${name}`, { headers, body: Buffer.from(formOf(form)) });
  }

  async #request(path: string, request?: Request): Promise<{ url: URL; body: Buffer }> {
    const { master, credential } = this.#connection;
    const kept = this.#leader && performance.now() <= this.#leader.untilMs ? this.#leader : undefined;
    const leader = kept ?? { ...(await locateLeader(master)), untilMs: performance.now() + LEADER_KEPT_MS };
    this.#leader = leader;
    // One that was kept may have lost an election since, and then its redirect is news.
    const isElected = !kept && isThroughZooKeeper(master);
    try {
      return await unlessDeposed(master, leader, (signal) =>
        exchange(new URL(path, leader.url), { ...request, credential, signal, isElected }),
      );
    } catch (error) {
      if (mayPass(error)) this.#leader = undefined;
      throw error;
    }
  }
}

function durationOf(seconds: number) {
  return { seconds: Math.floor(seconds), nanos: Math.floor((seconds % 1) * 1e9) };
}
