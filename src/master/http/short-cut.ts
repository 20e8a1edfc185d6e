import { WireError } from "../../wire/errors.js";
import { Call } from "../../wire/generated/scheduler.js";
import { decodeInOrder } from "../../wire/large-inputs.js";
import { type MediaType, parseContentType } from "../../wire/media.js";
import type { Connection, PlainHead, ShortCut } from "../../wire/server.js";
import type { MasterConfig } from "../flags.js";
import type { Loop } from "../loop.js";
import { isDisabled } from "../security/firewall.js";
import { identify } from "../security/gate.js";
import { answerTo, STOPPING, statusFor } from "./exchange.js";
import { STREAM_ID_GIVEN } from "./scheduler-api.js";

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
  if (isDisabled(config.firewallRules, "/api/v1/scheduler")) return undefined;
  const judge = () => identify(config, "frameworks", connection, headers.get("authorization"));
  let [credentials, caller] = [config.credentials, judge()];
  if (!caller) return undefined;
  return (body) => {
    if (config.credentials !== credentials) [credentials, caller] = [config.credentials, judge()];
    if (!caller) return undefined;
    const from = { kind: "http", streamId, principal: caller.principal } as const;
    const submit = (call: Call, bytes: number) =>
      loop.submit({ type: "schedulerCall", from, call, bytes }).then(answerTo, () => STOPPING);
    const call = readCall(connection, mediaType, body);
    if (!(call instanceof Promise))
      return call && call.type !== "SUBSCRIBE" ? submit(call, body.length) : undefined;
    // By then it is too late to leave it to the route.
    return call.then(
      (read) =>
        read.type === "SUBSCRIBE" ? { status: 400, text: STREAM_ID_GIVEN } : submit(read, body.length),
      (error: unknown) =>
        error instanceof WireError
          ? { status: statusFor(error), text: error.message }
          : Promise.reject(error),
    );
  };
}

function readCall(
  connection: Connection,
  mediaType: MediaType,
  body: Buffer,
): Call | Promise<Call> | undefined {
  try {
    return decodeInOrder(connection, mediaType, Call, body, (call) => call);
  } catch (error) {
    if (error instanceof WireError) return undefined;
    throw error;
  }
}
