/** Requests to the operator API and the older endpoints. */
import type { IncomingMessage } from "node:http";
import { isList, type Json, type JsonObject } from "../../replay/recording.js";
import { JSON_TYPE, open, type Request, send } from "../../support/http.js";
import type { Command } from "../command.js";
import { defined } from "../resource-text.js";
import { compact, select, selectedLines } from "../show.js";
import type { Stage } from "../stage.js";
import { follow } from "./connections.js";

/** The endpoints that take a message, or a list of them. The others take a form. */
const BODY_TYPES: Readonly<Record<string, string>> = {
  "/quota": "mesos.v1.quota.QuotaRequest",
  "/weights": "mesos.v1.WeightInfo",
  "/maintenance/schedule": "mesos.v1.maintenance.Schedule",
  "/machine/down": "mesos.v1.MachineID",
  "/machine/up": "mesos.v1.MachineID",
};

/** What the line of an event shows. */
const SUMMARY = [
  "task_added.task.task_id",
  "task_added.task.state",
  "task_updated.status.task_id",
  "task_updated.state",
  "agent_added.agent.agent_info.id",
  "agent_removed.agent_id",
  "framework_added.framework.framework_info.id",
  "framework_updated.framework.framework_info.id",
  "framework_removed.framework_info.id",
];

export class Operator {
  private readonly streams = new Map<string, IncomingMessage>();

  constructor(private readonly stage: Stage) {}

  /** The status, and the parts of the answer that the step selects. */
  async request(command: Command): Promise<string[]> {
    const { status, headers, text } = await send(this.stage.port, this.requestFor(command));
    const isJson = /^[[{]/.test(text) && status === 200;
    const body: Json = isJson ? JSON.parse(text.replace(/:(-?Infinity)\b/g, ':"$1"')) : {};
    const whole = {
      ...(isList(body) ? { list: body } : Object(body)),
      header: defined(headers),
      ...(!isJson && { text }),
    };
    const shown = compact(whole, this.stage.names, "", command.verb.includes("order="));
    return [String(status), ...selectedLines(shown, command.selectors)];
  }

  async metrics(): Promise<Map<string, number>> {
    const { text } = await send(this.stage.port, {
      path: "/metrics/snapshot",
      headers: this.stage.headersFor(),
    });
    const all = Object.entries<number>(text.startsWith("{") ? JSON.parse(text) : {});
    return new Map(all.map(([name, value]) => [this.stage.names.within(name), value]));
  }

  async subscribe(command: Command): Promise<string[]> {
    const { stage, streams } = this;
    const { subject: name } = command;
    const stream = await open(stage.port, this.requestFor({ ...command, subject: "op", verb: "SUBSCRIBE" }));
    if (stream.statusCode !== 200) return [String(stream.resume().statusCode)];
    streams.set(name, stream);
    void follow(
      stream,
      () => streams.get(name) === stream,
      (event) => {
        const wordsOf = (shown: Json) => {
          const [subject, ...rest] = SUMMARY.flatMap((selector) => select(shown, selector));
          return [subject, event.type ?? "end of stream", ...rest];
        };
        stage.activity++;
        stage.hear(name, event, wordsOf, wordsOf(event)[0] ? 1 : 0);
      },
    );
    return [];
  }

  close(name?: string): void {
    for (const [each, stream] of this.streams) {
      if (each !== (name ?? each)) continue;
      this.streams.delete(each);
      stream.destroy();
    }
  }

  private requestFor({ as, subject, verb, value, fields }: Command): Request {
    const { stage } = this;
    const headers = (type: string) => stage.headersFor(as, { "Content-Type": type });
    if (subject === "op") {
      const short = verb === "call" ? fields : defined({ type: verb, [verb.toLowerCase()]: value });
      return {
        path: "/api/v1",
        headers: headers(JSON_TYPE),
        body: JSON.stringify(stage.expand("mesos.v1.master.Call", short)),
      };
    }
    const withIds = (text: string) => text.replace(/\$(\w+)/g, (_, name) => stage.names.idOf(name));
    const request = { method: subject, path: withIds(verb), headers: headers(JSON_TYPE) };
    const type = BODY_TYPES[verb.replace(/^\/master/, "")];
    if (value === undefined) return { ...request, headers: stage.headersFor(as) };
    if (typeof value === "string") return { ...request, body: withIds(value) };
    if (!type)
      return { ...request, headers: headers("application/x-www-form-urlencoded"), body: this.formOf(fields) };
    const body = isList(value) ? value.map((item) => stage.expand(type, item)) : stage.expand(type, value);
    return { ...request, body: JSON.stringify(body) };
  }

  private formOf(fields: JsonObject): string {
    const { stage } = this;
    const form = new URLSearchParams();
    for (const [name, value] of Object.entries(fields)) {
      const resources = name.endsWith("Id")
        ? undefined
        : stage.expand("mesos.v1.Offer", { resources: value }).resources;
      form.set(name, resources ? JSON.stringify(resources) : stage.names.idOf(String(value)));
    }
    return form.toString();
  }
}
