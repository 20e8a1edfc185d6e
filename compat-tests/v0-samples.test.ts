/**
 * Plays the two recorded v0 drivers against the master. Unlike a replay, it pools offers: Mesos gathered a second's
 * freed resources into one offer, and Holdfast offers each task's at once.
 */
import { expect } from "vitest";
import { Resources } from "../src/resources/resources.js";
import { ResourceOffersMessage } from "../src/wire/generated/internal.js";
import type { Offer } from "../src/wire/generated/mesos.js";
import { fromJsonValue } from "../src/wire/json.js";
import { decode, encode } from "../src/wire/protobuf.js";
import { compare, Difference } from "./replay/compare.js";
import { isRepeatable } from "./replay/outputs.js";
import { decodeBody, encodeBody } from "./replay/protobuf.js";
import { type Json, loadRecording, MASTER, type MessageLine, stepsOf } from "./replay/recording.js";
import { Variables } from "./replay/variables.js";
import type { TestCluster } from "./support/cluster.js";
import { test } from "./support/fixture.js";
import { AgentEndpoint, type Message, PING, PONG } from "./support/libprocess.js";
import { waitFor } from "./support/wait.js";

const OFFERS = ResourceOffersMessage.name;

/** One side of a sample: the agent or the driver. */
class Peer {
  readonly endpoint: AgentEndpoint;
  readonly unread: Message[] = [];
  readonly offers: ResourceOffersMessage[] = [];

  constructor(port: number, masterPort: number, actor: string) {
    const onMessage = (message: Message) => {
      if (message.name === PING) void this.endpoint.send(PONG, new Uint8Array(), message.from);
      else if (message.name === OFFERS) this.offers.push(decode(ResourceOffersMessage, message.body));
      else if (!isRepeatable(message.name)) this.unread.push(message);
    };
    this.endpoint = new AgentEndpoint(
      port,
      masterPort,
      { onMessage, onRequest: () => ({ status: 503 }) },
      actor,
    );
  }

  get pooled(): Offer[] {
    return this.offers.flatMap(({ offers = [] }) => offers);
  }

  /** The outstanding offers as one, under the recorded id, once they add up to the recorded offer. */
  async offerLike(recorded: Json): Promise<Json> {
    const [wanted] = fromJsonValue(ResourceOffersMessage, recorded).offers ?? [];
    const resourcesOf = (offers: Offer[]) =>
      Resources.fromWire(offers.flatMap(({ resources = [] }) => resources));
    const first = await waitFor(
      "the offers",
      () => wanted && resourcesOf(this.pooled).contains(resourcesOf([wanted])) && this.pooled[0],
    );
    const resources =
      this.pooled.length > 1 ? resourcesOf(this.pooled).toWire("post-refinement", "*") : first.resources;
    const offers = [{ ...first, id: wanted?.id ?? first.id, resources }];
    return decodeBody(OFFERS, encode(ResourceOffersMessage, { ...this.offers[0], offers }));
  }
}

/** The sample's messages, without the CRAM-MD5 exchange, and with this master's id in place of the recorded one's. */
function messagesOf(name: string, masterId: string): (MessageLine & { sender?: string })[] {
  const lines = stepsOf(loadRecording(name)).filter(
    (line) => line.kind === "message" && !/Authenticat/.test(line.name),
  );
  const text = JSON.stringify(lines);
  const [, recordedId = ""] = /"([^"]+)-S0"/.exec(text) ?? [];
  return JSON.parse(text.replaceAll(recordedId, masterId));
}

async function play(cluster: TestCluster, name: string) {
  const master = await cluster.startMaster();
  const lines = messagesOf(name, (await master.get<{ id: string }>("/state")).id);
  const recorded = loadRecording(name).peers;
  const addresses = new Map([[recorded[MASTER] ?? "", master.address]]);
  const playAs = async (pid = "") => {
    const [actor = "", address = ""] = pid.split("@");
    const peer = new Peer(await cluster.reservePort(), master.port, actor);
    addresses.set(address, `127.0.0.1:${peer.endpoint.port}`);
    cluster.defer(() => peer.endpoint.close());
    await peer.endpoint.listen();
    return peer;
  };
  const agent = await playAs(`slave(1)@${recorded["agent-1"]}`);
  const driver = await playAs(lines.find(({ from }) => from === "driver")?.sender);
  const variables = Variables.of([], addresses);

  for (const { from, to, name, body = {}, number } of lines) {
    const peer = [from, to].includes("driver") ? driver : agent;
    if (from !== MASTER) {
      let text = JSON.stringify(variables.translate(body));
      if (text.includes('"offer_ids"')) {
        await waitFor("an offer", () => driver.offers[0]);
        text = text.replace(/(?<="offer_ids":)\[.*?\]/, JSON.stringify(driver.pooled.map(({ id }) => id)));
        driver.offers.length = 0;
      }
      expect(await peer.endpoint.send(name, encodeBody(name, JSON.parse(text)))).toBe(true);
      continue;
    }
    const message = name === OFFERS ? undefined : await waitFor(`line ${number}`, () => peer.unread.shift());
    expect(message?.name ?? OFFERS, `line ${number}`).toBe(name);
    const actual = message ? decodeBody(name, message.body) : await peer.offerLike(body);
    const outcome = compare(body, actual, { variables, allowsAddedKeys: false });
    if (outcome instanceof Difference) expect.fail(`line ${number}: ${outcome}`);
  }
  return { agent, driver };
}

test("libmesos's driver is answered as Mesos answered it", async ({ cluster }) => {
  const { agent, driver } = await play(cluster, "sample-v0-driver");

  // Its executor never exits in the sample, so the removal goes on.
  await waitFor("the teardown", async () => (await cluster.master.removals())[0]);
  expect([agent.unread, driver.unread]).toEqual([[], []]);
});

test("the Go driver's messages run its task as they did on Mesos", async ({ cluster }) => {
  const { agent, driver } = await play(cluster, "sample-v0-go");

  const framework = await waitFor(
    "the removal",
    async () => (await cluster.master.state()).completed_frameworks[0],
  );
  expect(framework.completed_tasks).toMatchObject([{ id: "hi", state: "TASK_FINISHED" }]);
  expect(agent.unread).toEqual([]);
  // The sample lacks what Mesos sent to this driver.
  await waitFor("the driver's messages", () => driver.unread.length >= 4);
  expect(driver.unread.map(({ name, body }) => decodeBody(name, body))).toMatchObject([
    { framework_id: { value: framework.id } },
    ...["TASK_STARTING", "TASK_RUNNING", "TASK_FINISHED"].map((state) => ({
      update: { status: { state } },
      pid: agent.endpoint.pid,
    })),
  ]);
});
