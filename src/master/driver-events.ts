/** The core's scheduler events, as the messages that v0 drivers expect. */
import type { EventEffect } from "../cluster/index.js";
import * as internal from "../wire/generated/internal.js";
import type { Offer } from "../wire/generated/mesos.js";
import { encode } from "../wire/protobuf.js";
import type { MessageType } from "../wire/schema.js";

export interface Encoded {
  readonly name: string;
  readonly body: Uint8Array;
}

export function encoded<Body>(type: MessageType<Body>, body: NoInfer<Body>): Encoded {
  return { name: type.name, body: encode(type, body) };
}

/** What an agent reports for an executor whose exit status is not known. */
const UNKNOWN_EXIT_STATUS = -1;

/** Nothing for heartbeats, operation feedback and inverse offers, which drivers do not have. */
export function driverMessage({ event, frameworkId, origin, renewed }: EventEffect): Encoded | undefined {
  const { subscribed, offers, rescind, update, message, failure, error } = event;
  const framework_id = { value: frameworkId ?? "" };
  if (subscribed?.master_info) {
    const type = renewed ? internal.FrameworkReregisteredMessage : internal.FrameworkRegisteredMessage;
    return encoded(type, { framework_id, master_info: subscribed.master_info });
  }
  if (offers)
    return encoded(internal.ResourceOffersMessage, { ...offers, pids: offers.offers?.map(pidOfAgent) });
  if (rescind) return encoded(internal.RescindResourceOfferMessage, rescind);
  if (update) {
    const { status } = update;
    const { agent_id: slave_id, executor_id, timestamp = 0, uuid } = status;
    const latest_state = origin?.latestState;
    const body = {
      update: { framework_id, slave_id, executor_id, status, timestamp, uuid, latest_state },
      pid: origin?.pid,
    };
    return encoded(internal.StatusUpdateMessage, body);
  }
  if (message) {
    return encoded(internal.ExecutorToFrameworkMessage, {
      ...message,
      framework_id,
      slave_id: message.agent_id,
    });
  }
  if (failure?.agent_id) {
    const { agent_id: slave_id, executor_id, status = UNKNOWN_EXIT_STATUS } = failure;
    return executor_id
      ? encoded(internal.ExitedExecutorMessage, { slave_id, framework_id, executor_id, status })
      : encoded(internal.LostSlaveMessage, { slave_id });
  }
  return error && encoded(internal.FrameworkErrorMessage, error);
}

/** A driver sends messages for executors straight to their agents. */
function pidOfAgent({ url }: Offer): string {
  return `${url?.path?.slice(1)}@${url?.address.ip}:${url?.address.port}`;
}
