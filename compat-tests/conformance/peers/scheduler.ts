/** A scheduler that keeps its offers, acknowledges its updates, and otherwise does what the script says. */
import { isList, type Json, type JsonObject } from "../../replay/recording.js";
import type { Command } from "../command.js";
import { at, defined, listAt } from "../resource-text.js";
import { select } from "../show.js";
import type { Stage } from "../stage.js";
import { idAt } from "./agent-work.js";
import { type Connection, driverConnection, HttpConnection } from "./connections.js";
import { Offers } from "./offers.js";

const USUAL_INFO = {
  user: "me",
  checkpoint: true,
  failover_timeout: 1000,
  roles: ["web"],
  capabilities: ["MULTI_ROLE", "PARTITION_AWARE", "RESERVATION_REFINEMENT"],
};

/** For each type of event, the parts that its line shows. */
const SUMMARIES: Readonly<Record<string, readonly string[]>> = {
  ERROR: ["error.message"],
  UPDATE: ["task_id", "state", "reason"].map((name) => `update.status.${name}`),
  UPDATE_OPERATION_STATUS: ["operation_id", "state"].map((name) => `update_operation_status.status.${name}`),
  FAILURE: ["agent_id", "executor_id", "status"].map((name) => `failure.${name}`),
  MESSAGE: ["agent_id", "executor_id", "data"].map((name) => `message.${name}`),
  INVERSE_OFFERS: ["inverse_offers.inverse_offers.agent_id"],
};

const RESOURCES_FIELDS: Readonly<Record<string, string>> = {
  reserve: "resources",
  unreserve: "resources",
  create: "volumes",
  destroy: "volumes",
};

export class Scheduler {
  readonly offers: Offers;
  private connection!: Connection;
  private info: JsonObject;
  private principal: string | undefined;
  private acknowledges = true;
  private inverseOffers: Json[] = [];
  /** By the id of the task or operation, the call that acknowledges its newest status. */
  private readonly acknowledgements = new Map<string, JsonObject>();

  private constructor(
    private readonly stage: Stage,
    private readonly name: string,
    private readonly others: ReadonlyMap<string, Scheduler>,
  ) {
    this.info = { ...USUAL_INFO, name };
    this.offers = new Offers(stage);
  }

  /** A name that begins with `d` is a v0 driver's. */
  static async create(
    stage: Stage,
    name: string,
    others: ReadonlyMap<string, Scheduler>,
  ): Promise<Scheduler> {
    const scheduler = new Scheduler(stage, name, others);
    const onEvent = scheduler.receive.bind(scheduler);
    scheduler.connection = name.startsWith("d")
      ? await driverConnection(stage, name, onEvent)
      : new HttpConnection(stage, onEvent);
    return scheduler;
  }

  async close(): Promise<void> {
    await this.connection.close();
    this.connection.peer?.release();
  }

  async masterRestarted(): Promise<void> {
    this.offers.drop(this.offers.idsAt(""));
    if (!this.connection.peer) await this.connection.close();
  }

  async perform(command: Command): Promise<number | undefined> {
    const { verb, words, fields, as } = command;
    const { peer } = this.connection;
    if (verb === "subscribe") this.principal = as;
    if (verb === "disconnect") {
      this.offers.drop(this.offers.idsAt(""));
      await this.connection.close();
    } else if (verb === "manual") this.acknowledges = false;
    else if (verb === "authenticate") await peer?.authenticate(words);
    else if (verb === "send") {
      await peer?.open();
      peer?.send(words[0] ?? "", fields);
    } else return this.call(this.callFor(command), as);
    return undefined;
  }

  call(call: JsonObject, principal = this.principal): Promise<number | undefined> {
    return this.connection.call({ framework_id: this.info.id ?? null, ...call }, principal);
  }

  private callFor({ verb, words, fields }: Command): JsonObject {
    const [first = ""] = words;
    const { on = null, filters = 0, ...rest } = fields;
    const acceptOne = (operation: JsonObject) => this.accept({ on, filters, operations: [operation] });
    const field = RESOURCES_FIELDS[verb];
    if (field) return acceptOne({ [verb]: { [field]: first }, ...rest });
    switch (verb) {
      case "subscribe":
      case "update": {
        const { suppressed_roles, offer_constraints, force, ...changes } = fields;
        const framework_info = { ...this.info, ...changes };
        const body = defined({ framework_info, suppressed_roles, offer_constraints, force });
        if (verb === "update") return { type: "UPDATE_FRAMEWORK", update_framework: body };
        this.info = framework_info;
        return { type: "SUBSCRIBE", framework_id: this.info.id ?? null, subscribe: body };
      }
      case "launch":
        return acceptOne({ launch: { task_infos: words.map((task_id) => ({ task_id, ...rest })) } });
      case "group": {
        const { executor = {}, tasks = [], ...common } = rest;
        const members = words.map((task_id, index) => ({ task_id, ...common, ...Object(tasks)[index] }));
        return acceptOne({ launch_group: { executor, task_group: { tasks: members } } });
      }
      case "accept":
        return this.accept(fields);
      case "decline":
        return { type: "DECLINE", decline: { filters, offer_ids: this.takeOffers(rest.offer_ids ?? first) } };
      case "answer": {
        const type = `${first}_INVERSE_OFFERS`;
        return { type, [type.toLowerCase()]: { filters, inverse_offer_ids: this.inverseOffers.splice(0) } };
      }
      case "kill":
        return { type: "KILL", kill: { task_id: first, ...fields } };
      case "reconcile": {
        const tasks = words
          .map((word) => word.split("@"))
          .map(([task_id = "", agent_id = null]) => ({ task_id, agent_id }));
        return { type: "RECONCILE", reconcile: { tasks } };
      }
      case "acknowledge":
        return this.acknowledgements.get(first) ?? {};
      case "call":
        return fields;
      default:
        if (verb !== verb.toUpperCase()) throw new Error(`A scheduler cannot ${verb}`);
        return verb === "TEARDOWN" ? { type: verb } : { type: verb, [verb.toLowerCase()]: fields };
    }
  }

  private accept({ on, offer_ids, filters = 0, operations = [] }: JsonObject): JsonObject {
    const place = String(on ?? this.offers.firstPlace ?? "a1");
    const agent_id = place.replace(/\/.*/, "");
    const task = (short: Json): JsonObject => {
      const { task_id, executor } = Object(short);
      const usual = {
        name: task_id,
        agent_id,
        resources: "cpus:1;mem:32",
        command: executor ? null : "true",
      };
      const own = executor && {
        executor_id: "e1",
        command: "serve",
        resources: "cpus:0.1;mem:32",
        ...executor,
      };
      return { ...usual, ...Object(short), executor: own ?? null };
    };
    const filled = (isList(operations) ? operations : [operations]).map((operation) => {
      const [launch, group] = [at(operation, "launch"), at(operation, "launch_group")];
      if (launch)
        return {
          ...Object(operation),
          launch: { task_infos: [at(launch, "task_infos") ?? []].flat().map(task) },
        };
      if (!group) return operation;
      const usual = {
        type: "DEFAULT",
        executor_id: "pod",
        framework_id: this.info.id,
        resources: "cpus:0.1;mem:32;disk:32",
      };
      const task_group = { tasks: [at(group, "task_group", "tasks") ?? []].flat().map(task) };
      return {
        ...Object(operation),
        launch_group: { executor: { ...usual, ...Object(at(group, "executor")) }, task_group },
      };
    });
    return {
      type: "ACCEPT",
      accept: { offer_ids: this.takeOffers(offer_ids ?? place), filters, operations: filled },
    };
  }

  /** Each is a place, `SCHEDULER.PLACE` for another's offers, `stale`, or else an id as it stands. */
  private takeOffers(places: Json): string[] {
    const ids = [places].flat().flatMap((each) => {
      const [place = "", owner] = String(each).split(".").reverse();
      if (place === "stale") return this.offers.stale;
      const found = (this.others.get(owner ?? "") ?? this).offers.idsAt(place);
      return found.length > 0 || place === "" ? found : place;
    });
    this.offers.drop(ids);
    return ids;
  }

  private receive(event: JsonObject, isOfOldStream = false): void {
    const { stage, offers } = this;
    const { type = "end of stream", subscribed } = event;
    stage.activity++;
    if (subscribed) {
      stage.names.bind(this.name, idAt(subscribed, "framework_id"));
      this.info = { ...this.info, id: at(subscribed, "framework_id") ?? null };
    }
    if (type === "SUBSCRIBED" || (type === "ERROR" && !isOfOldStream)) offers.drop(offers.idsAt(""));
    if (type === "OFFERS") offers.add(listAt(event, "offers", "offers"));
    else if (type === "RESCIND") offers.rescind(idAt(event, "rescind", "offer_id"));
    else this.noteEvent(String(type), event);
  }

  private noteEvent(type: string, event: JsonObject): void {
    const { stage } = this;
    this.inverseOffers.push(
      ...listAt(event, "inverse_offers", "inverse_offers").flatMap((offer) => at(offer, "id") ?? []),
    );

    const words = (shown: Json) => (SUMMARIES[type] ?? []).flatMap((selector) => select(shown, selector));
    const status = at(event, "update", "status") ?? at(event, "update_operation_status", "status");
    const note = at(status, "source") === "SOURCE_MASTER" ? "from the master" : undefined;
    // SUBSCRIBED has a topic of its own, since the end of the old stream can come before it or after.
    stage.hear(
      this.name,
      event,
      (shown) => [type, ...words(shown), note],
      status || type === "FAILURE" ? 2 : type === "SUBSCRIBED" ? 1 : 0,
    );
    if (at(status, "uuid")) this.noteStatus(Object(status));
  }

  private noteStatus({ agent_id, task_id, operation_id, resource_provider_id, uuid }: JsonObject): void {
    const type = task_id ? "ACKNOWLEDGE" : "ACKNOWLEDGE_OPERATION_STATUS";
    const body = defined({
      agent_id,
      task_id,
      operation_id,
      resource_provider_id,
      uuid: at(uuid, "value") ?? uuid,
    });
    const call = { type, [type.toLowerCase()]: body };
    this.acknowledgements.set(idAt(task_id ?? operation_id), call);
    if (this.acknowledges) this.stage.track(this.call(call));
  }
}
