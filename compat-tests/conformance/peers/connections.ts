/** The two ways in which a scheduler talks to a master. Both take the v1 API's calls, and give its events. */
import type { IncomingMessage } from "node:http";
import type { JsonObject } from "../../replay/recording.js";
import { JSON_TYPE, open, readRecords, send } from "../../support/http.js";
import { SCHEDULER_PATH } from "../../support/scheduler.js";
import { at, defined } from "../resource-text.js";
import type { Stage } from "../stage.js";
import { LibprocessPeer } from "./libprocess-peer.js";

export interface Connection {
  readonly peer?: LibprocessPeer;
  /** Gives the HTTP status, unless it is the usual one. */
  call(short: JsonObject, principal: string | undefined): Promise<number | undefined>;
  close(): Promise<void>;
}

/** An event without a type is the end of the stream. */
export type OnEvent = (event: JsonObject, isOfOldStream?: boolean) => void;

/** Passes on each record, and then the end, unless it is the reader that closed it. */
export async function follow(
  stream: IncomingMessage,
  isWanted: () => boolean,
  onEvent: OnEvent,
): Promise<void> {
  const records = readRecords(stream);
  const next = () => records.next().catch(() => ({ value: undefined }));
  for (let { value } = await next(); value; { value } = await next()) {
    const event = JSON.parse(value.toString().replace(/:(-?Infinity|-?nan)\b/gi, ':"$1"'));
    if (isWanted() && event.type !== "HEARTBEAT") onEvent(event);
  }
  if (isWanted()) onEvent({});
}

export class HttpConnection implements Connection {
  private readonly streams = new Set<IncomingMessage>();
  private streamId: string | undefined;

  constructor(
    private readonly stage: Stage,
    private readonly onEvent: OnEvent,
  ) {}

  async call(short: JsonObject, principal: string | undefined): Promise<number | undefined> {
    const { stage, streams } = this;
    const isSubscription = short.type === "SUBSCRIBE";
    const own = defined({
      "Content-Type": JSON_TYPE,
      "Mesos-Stream-Id": isSubscription ? undefined : this.streamId,
    });
    const body = JSON.stringify(stage.expand("mesos.v1.scheduler.Call", short));
    const request = { path: SCHEDULER_PATH, headers: stage.headersFor(principal, Object(own)), body };
    if (!isSubscription) {
      const { status } = await send(stage.port, request);
      return status === 202 ? undefined : status;
    }
    const stream = await open(stage.port, request);
    if (stream.statusCode !== 200) return stream.resume().statusCode;
    const streamId = String(stream.headers["mesos-stream-id"]);
    this.streamId = streamId;
    streams.add(stream);
    void follow(
      stream,
      () => streams.has(stream),
      (event) => this.onEvent(event, streamId !== this.streamId),
    );
    return undefined;
  }

  async close(): Promise<void> {
    for (const stream of this.streams) stream.destroy();
    this.streams.clear();
  }
}

export async function driverConnection(stage: Stage, name: string, onEvent: OnEvent): Promise<Connection> {
  const onMessage = (kind: string, body: JsonObject) => onEvent(eventOf(kind, body));
  const peer = await LibprocessPeer.create(stage, name, "scheduler(1)", { onMessage });
  return {
    peer,
    async call(short) {
      await peer.open();
      peer.send("mesos.scheduler.Call", short);
      return undefined;
    },
    close: () => peer.close(),
  };
}

function eventOf(kind: string, body: JsonObject): JsonObject {
  const named = defined({ ...body, slave_id: undefined, agent_id: body.slave_id });
  switch (kind) {
    case "FrameworkRegistered":
    case "FrameworkReregistered":
      return { type: kind === "FrameworkRegistered" ? "SUBSCRIBED" : "RESUBSCRIBED", subscribed: body };
    case "ResourceOffers":
      return { type: "OFFERS", offers: body };
    case "RescindResourceOffer":
      return { type: "RESCIND", rescind: body };
    case "StatusUpdate": {
      // A driver takes these from the update, and acknowledges only one that names its agent's pid.
      const [agent_id, uuid] = [at(body, "update", "slave_id"), at(body, "update", "uuid")];
      const isFromAgent = body.pid && body.pid !== "@0.0.0.0:0";
      const status = defined({
        agent_id,
        ...Object(at(body, "update", "status")),
        uuid: isFromAgent ? uuid : undefined,
      });
      return { type: "UPDATE", update: { status } };
    }
    case "ExecutorToFramework":
      return { type: "MESSAGE", message: named };
    case "ExitedExecutor":
    case "LostSlave":
      return { type: "FAILURE", failure: named };
    case "FrameworkError":
      return { type: "ERROR", error: body };
    default:
      return { type: kind };
  }
}
