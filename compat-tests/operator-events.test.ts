import type { IncomingMessage } from "node:http";
import { expect } from "vitest";
import { Event } from "../src/wire/generated/master.js";
import { decodeAs, MediaType } from "../src/wire/media.js";
import { RecordReader } from "../src/wire/recordio.js";
import { test } from "./support/fixture.js";
import { JSON_TYPE } from "./support/http.js";
import { MEDIA_TYPES, openCall, run } from "./support/operator.js";
import { RawConnection } from "./support/raw-connection.js";
import { waitFor } from "./support/wait.js";

const SUBSCRIBE = { type: "SUBSCRIBE" } as const;
const numbered = (count: number) => Array.from({ length: count }, (_, index) => `t${index}`);
const ballast = (bytes: number) => ({ labels: { labels: [{ key: "ballast", value: "x".repeat(bytes) }] } });

/** Starts reading. The list grows as events come. */
function follow(response: IncomingMessage, mediaType: MediaType = MediaType.json): Event[] {
  const events: Event[] = [];
  const reader = new RecordReader();
  response.on("error", () => {});
  response.on("data", (chunk) => {
    for (const record of reader.push(chunk)) events.push(decodeAs(mediaType, Event, record));
  });
  return events;
}

test("what happens while the snapshot is being read comes after it, once", async ({ cluster }) => {
  await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  // 20 MB in all, which is more than the sockets can buffer.
  const ids = numbered(40);
  const scheduler = await run(cluster, ids, {}, ballast(500_000));
  const paused = await Promise.all(
    MEDIA_TYPES.map(async (mediaType) => ({
      mediaType,
      response: await openCall(cluster, SUBSCRIBE, mediaType),
    })),
  );

  for (const id of ids) agent.endTask(scheduler.frameworkId, id, "TASK_FINISHED");
  for (const id of ids) await scheduler.waitForUpdate(id, "TASK_FINISHED");

  for (const { mediaType, response } of paused) {
    const events = follow(response, mediaType);
    await waitFor("a heartbeat", () => events.some(({ type }) => type === "HEARTBEAT"));
    const [first, ...rest] = events.filter(({ type }) => type !== "HEARTBEAT");
    expect(first?.subscribed?.get_state?.get_tasks?.tasks).toMatchObject(
      ids.map((name) => ({ name, state: "TASK_RUNNING" })),
    );
    expect(rest.map(({ task_updated }) => task_updated?.status.task_id.value).sort()).toEqual(
      [...ids].sort(),
    );
  }
});

test("subscribers who join a busy cluster each learn of every framework exactly once", async ({
  cluster,
}) => {
  await cluster.startMaster();
  const followers = await Promise.all(
    numbered(30).map(async (name) => {
      const subscribing = cluster.subscribe({ name });
      const events = follow(await openCall(cluster, SUBSCRIBE));
      await subscribing;
      return events;
    }),
  );
  await cluster.subscribe({ name: "last" });

  for (const events of followers) {
    const names = () =>
      events
        .flatMap(({ subscribed, framework_added }) => [
          ...(subscribed?.get_state?.get_frameworks?.frameworks ?? []),
          ...(framework_added ? [framework_added.framework] : []),
        ])
        .map(({ framework_info }) => framework_info.name);
    await waitFor("the last framework", () => names().includes("last"));
    expect(names().sort()).toEqual([...numbered(30), "last"].sort());
  }
});

test("a large snapshot is one HTTP chunk, like every event after it", async ({ cluster }) => {
  const master = await cluster.startMaster();
  await cluster.startStockAgent();
  await run(cluster, numbered(4), {}, ballast(100_000));
  const connection = new RawConnection(master.port);
  cluster.defer(() => connection.close());

  connection.write("POST /api/v1", [`Content-Type: ${JSON_TYPE}`], JSON.stringify(SUBSCRIBE));

  expect(await connection.readHead()).toMatchObject({
    status: 200,
    headers: { "Transfer-Encoding": "chunked" },
  });
  for (const type of ["SUBSCRIBED", "HEARTBEAT"]) {
    const [length, record = ""] = (await connection.readChunk()).split("\n");
    expect([record.length, JSON.parse(record).type]).toEqual([Number(length), type]);
  }
});

test("one subscriber too many closes the oldest's stream", async ({ cluster }) => {
  await cluster.startMaster({ max_operator_event_stream_subscribers: 2 });
  const oldest = await openCall(cluster, SUBSCRIBE);
  follow(oldest);
  const others = [follow(await openCall(cluster, SUBSCRIBE)), follow(await openCall(cluster, SUBSCRIBE))];

  await waitFor("the oldest's end", () => oldest.closed);
  await cluster.startStockAgent();

  for (const events of others)
    await waitFor("the agent", () => events.some(({ agent_added }) => agent_added));
});

test("a subscriber that stops reading is closed at the byte limit (MESOS-7748)", async ({ cluster }) => {
  const master = await cluster.startMaster();
  const stuck = await openCall(cluster, SUBSCRIBE, MediaType.protobuf);

  for (let sent = 0; sent < 200 && !master.log.includes("furthest behind"); sent++)
    await cluster.subscribe(ballast(2e6));

  follow(stuck, MediaType.protobuf);
  await waitFor("the stream's end", () => stuck.closed);
  expect(master.log).toContain("Closed an operator's stream");
  // It sends and reads over 256 MiB of JSON.
}, 300_000);
