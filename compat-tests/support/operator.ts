import { buffer } from "node:stream/consumers";
import { Call, Response } from "../../src/wire/generated/master.js";
import type { FrameworkInfo, TaskInfo } from "../../src/wire/generated/mesos.js";
import { decodeAs, encodeAs, MediaType } from "../../src/wire/media.js";
import type { TestCluster } from "./cluster.js";
import { open } from "./http.js";
import { scalar, shellTask } from "./scheduler.js";

export const MEDIA_TYPES = [MediaType.json, MediaType.protobuf];
export const SMALL = [scalar("cpus", 0.01), scalar("mem", 1)];

/** Sends a call of the v1 operator API, and resolves on the head of the response. */
export function openCall({ master }: TestCluster, call: Call, mediaType: MediaType = MediaType.json) {
  const headers = { "Content-Type": mediaType, Accept: mediaType };
  return open(master.port, { path: "/api/v1", headers, body: encodeAs(mediaType, Call, call) });
}

export async function statusOf(cluster: TestCluster, call: Call, mediaType?: MediaType) {
  return (await openCall(cluster, call, mediaType)).resume().statusCode;
}

export async function ask(
  cluster: TestCluster,
  call: Call,
  mediaType: MediaType = MediaType.json,
): Promise<Response> {
  return decodeAs(mediaType, Response, await buffer(await openCall(cluster, call, mediaType)));
}

/** A framework whose tasks are RUNNING on the next agent that it is offered. */
export async function run(
  cluster: TestCluster,
  ids: string[],
  info: Partial<FrameworkInfo> = {},
  task: Partial<TaskInfo> = {},
) {
  const scheduler = await cluster.subscribe({ checkpoint: true, ...info });
  const offer = await scheduler.nextOffer();
  await scheduler.launch(
    offer,
    ...ids.map((id) => shellTask(offer, id, "true", { resources: SMALL, ...task })),
  );
  for (const id of ids) await scheduler.waitForUpdate(id, "TASK_RUNNING");
  return scheduler;
}
