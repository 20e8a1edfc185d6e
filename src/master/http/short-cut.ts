import { WireError } from "../../wire/errors.js";
import { Call } from "../../wire/generated/scheduler.js";
import { decodeAs, type MediaType, parseContentType } from "../../wire/media.js";
import type { Connection, PlainHead, ShortCut } from "../../wire/server.js";
import type { MasterConfig } from "../flags.js";
import type { Loop } from "../loop.js";
import { identify } from "../security/gate.js";
import { answerTo, STOPPING } from "./exchange.js";

const PATHS = new Set(["/api/v1/scheduler", "/master/api/v1/scheduler"]);

/**
 * For the calls of a subscribed scheduler, which come once or more for every task. It takes only what the route
 * would pass to the core, and leaves every refusal to that. No plain head is from a browser.
 */
export function schedulerShortCut(
  loop: Pick<Loop, "submit">,
  config: MasterConfig,
  { path, headers }: PlainHead,
  connection: Connection,
): ShortCut | undefined {
  const streamId = headers.get("mesos-stream-id");
  const mediaType = parseContentType(headers.get("content-type"));
  if (!PATHS.has(path) || streamId === undefined || !mediaType) return undefined;
  const caller = identify(config, "frameworks", connection, headers.get("authorization"));
  if (!caller) return undefined;
  const from = { kind: "http", streamId, principal: caller.principal } as const;
  return (body) => {
    const call = readCall(mediaType, body);
    if (!call || call.type === "SUBSCRIBE") return undefined;
    return loop
      .submit({ type: "schedulerCall", from, call, bytes: body.length })
      .then(answerTo, () => STOPPING);
  };
}

function readCall(mediaType: MediaType, body: Buffer): Call | undefined {
  try {
    return decodeAs(mediaType, Call, body);
  } catch (error) {
    if (error instanceof WireError) return undefined;
    throw error;
  }
}
