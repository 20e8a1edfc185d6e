import { EventEmitter, once } from "node:events";
import type { ServerResponse } from "node:http";
import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, it } from "vitest";
import { TooLargeError } from "./errors.js";
import { parsePid } from "./libprocess/pid.js";
import { lastHeader, type Message, readBody } from "./server.js";
import { arbitraryDamage, chunked, fuzzRuns } from "./testing/arbitraries.js";
import { connectRaw, HOST, startServer } from "./testing/sockets.js";

const AGENT = "slave(1)@127.0.0.1:5051";
const FROM = `Libprocess-From: ${AGENT}`;
const CHUNKED = "Transfer-Encoding: chunked";

const post = (path: string, ...headers: string[]) =>
  `POST ${path} HTTP/1.1\r\n${[...headers, "", ""].join("\r\n")}`;
const chunk = (data: string) => `${data.length.toString(16)}\r\n${data}\r\n`;
const bodyOf = ({ body }: Message) => Buffer.from(body).toString("latin1");

/** As libprocess frames it: in one chunk, or with no framing at all if it is empty. */
function message(body: string): string {
  return body ? post("/master/m", FROM, CHUNKED) + chunk(body) + chunk("") : post("/master/m", FROM);
}

async function exchange(port: number, request: string) {
  const client = await connectRaw(port);
  client.socket.write(request, "latin1");
  return client;
}

it("until the server is ready, only /health is answered, and nothing else is lost", async () => {
  const gate = new EventEmitter();
  const ready = once(gate, "open");
  const { port, messages, closed } = await startServer({ whenReady: () => ready });
  const agent = await exchange(port, message("one"));
  const reader = await exchange(port, "GET /state HTTP/1.1\r\n\r\n");
  (await connectRaw(port)).socket.end();
  await expect.poll(() => closed).toHaveLength(1);
  await expect.poll((await exchange(port, "GET /health HTTP/1.1\r\n\r\n")).statuses).toEqual([200]);
  agent.socket.write(message("two"), "latin1");
  expect([messages, reader.statuses()]).toEqual([[], []]);

  gate.emit("open");
  await expect.poll(reader.statuses).toEqual([200]);
  await expect.poll(() => messages.map(bodyOf)).toEqual(["one", "two"]);
});

describe("libprocess messages", () => {
  it("are taken from new and old senders, and other requests are passed on", async () => {
    const { port, messages, closed } = await startServer();
    const client = await exchange(
      port,
      `${post("/master/a.B", FROM, "Host: ", "Content-Length: 2")}hi` +
        post("/slave%281%29/c.D", "User-Agent: libprocess/old@127.0.0.1:1") +
        post("/master/state", "User-Agent: curl") +
        `GET /master/state HTTP/1.1\r\n${FROM}\r\n\r\n`,
    );
    await expect.poll(client.statuses).toEqual([202, 202, 200, 200]);
    expect(messages.map((each) => [each.from, each.actor, each.name, bodyOf(each)])).toEqual([
      [AGENT, "master", "a.B", "hi"],
      ["old@127.0.0.1:1", "slave(1)", "c.D", ""],
    ]);

    client.socket.destroy();
    const senders = new Set([AGENT, "old@127.0.0.1:1"]);
    await expect.poll(() => closed).toMatchObject([{ id: 1, remoteAddress: HOST, senders }]);
  });

  it("all arrive in order, and before the close, under any chunking", async () => {
    const { port, messages, closed } = await startServer();
    const bodies = fc.array(fc.oneof(fc.constant(""), fc.string(), fc.constant("x".repeat(20_000))));
    const sizes = fc.array(fc.constantFrom(1, 7, 90, 100_000), { maxLength: 4 }).map((few) => [...few, 5000]);
    const property = fc.asyncProperty(bodies, sizes, async (sent, chunkSizes) => {
      messages.length = closed.length = 0;
      const { socket } = await connectRaw(port);
      for (const part of chunked(Buffer.from(sent.map(message).join("")), chunkSizes)) {
        socket.write(part);
        await new Promise(setImmediate);
      }
      socket.end();
      await expect.poll(() => closed.length, { interval: 1 }).toBe(1);
      expect(messages.map(bodyOf)).toEqual(sent);
    });
    await fc.assert(property, fuzzRuns(60));
  });

  it("may be tens of megabytes", async () => {
    const { port, messages } = await startServer();
    await exchange(port, message("x".repeat(40_000_000)));
    await expect.poll(() => messages[0]?.body.length).toBe(40_000_000);
  });

  it.each([
    [413, "limit of 10 bytes", message("x".repeat(11))],
    [400, "is not a pid", post("/master/m", "Libprocess-From: nobody")],
    [400, "must be /<actor>/<message name>", post("/master", FROM)],
    [400, "must be /<actor>/<message name>", post("/%zz/m", FROM)],
    [400, "at most 1 senders", post("/master/m", "Libprocess-From: other@127.0.0.1:1")],
  ])("break their link at a %i (%s), so that none follows a lost one", async (status, reason, bad) => {
    const server = await startServer({ limits: { maxMessageBytes: 10, maxSendersPerConnection: 1 } });
    const client = await exchange(server.port, message("before") + bad + message("after"));
    await client.closed;
    expect(client.statuses()).toEqual([202, status]);
    expect(server.messages.map(bodyOf)).toEqual(["before"]);
    expect(server.refusals).toEqual([expect.stringContaining(reason)]);
  });

  it("are refused by their length alone", async () => {
    const { port } = await startServer();
    const client = await exchange(port, post("/master/m", FROM, "Content-Length: 9999999999"));
    await client.closed;
    expect(client.statuses()).toEqual([413]);
  });

  it("are delivered up to the point where the stream turns to garbage or stops", async () => {
    const { port, messages, closed } = await startServer();
    for (const tail of ["\0garbage", message("half").slice(0, -5)]) {
      const client = await exchange(port, message("one") + message("") + tail);
      client.socket.end();
      await client.closed;
    }
    await expect.poll(() => closed.length).toBe(2);
    expect(messages.map(bodyOf)).toEqual(["one", "", "one", ""]);
  });

  it("keep coming after damaged and random input on other connections", async () => {
    const { port, messages, closed } = await startServer({ limits: { maxMessageBytes: 100 } });
    const valid = Buffer.from(`${message("one")}${message("")}${post("/a/b", FROM, "Content-Length: 1")}x`);
    const headers = [
      "Content-Encoding: gzip",
      "Expect: 100-continue",
      "Content-Length: 999",
      "Connection: close",
    ];
    const damage = arbitraryDamage(["\r\n", "%", "ffff", ...headers.map((header) => `\r\n${header}\r\n`)]);
    let connections = 0;
    const input = fc.oneof({ weight: 9, arbitrary: damage.map((spoil) => spoil(valid)) }, fc.uint8Array());
    const property = fc.asyncProperty(input, async (bytes) => {
      const client = await connectRaw(port);
      connections++;
      client.socket.end(bytes);
      await client.closed;
    });
    await fc.assert(property, fuzzRuns(400));

    await expect.poll(() => closed.length).toBe(connections);
    expect(messages.filter(({ from, body }) => !parsePid(from) || body.length > 100)).toEqual([]);
    await exchange(port, message("still here"));
    await expect.poll(() => messages.map(bodyOf)).toContain("still here");
  });
});

describe("connections", () => {
  it("are closed when slow to send a request, but not when silent, idle or streaming", async () => {
    let stream: ServerResponse | undefined;
    const { port } = await startServer({
      limits: { headersTimeoutMs: 500, requestTimeoutMs: 1000 },
      onRequest: (_request, response) => {
        stream = response;
        response.write("first");
      },
    });
    const silent = await connectRaw(port);
    const idle = await exchange(port, message("early"));
    const streaming = await exchange(port, post("/stream", "Connection: close"));

    for (const start of ["POST /master/m HT", post("/master/m", FROM, "Content-Length: 5")]) {
      const slow = await exchange(port, start);
      await slow.closed;
      expect(slow.statuses()).toEqual([408]);
    }

    for (const client of [silent, idle]) client.socket.write(message("late"));
    stream?.write("second");
    await expect.poll(silent.statuses).toEqual([202]);
    await expect.poll(idle.statuses).toEqual([202, 202]);
    await expect.poll(streaming.received).toContain(chunk("first") + chunk("second"));
    expect(idle.received()).not.toContain("timeout=");

    silent.socket.write("POST /master/m HT");
    await silent.closed;
    expect(silent.statuses()).toEqual([202, 408]);
  });

  it("are refused for headers without end", async () => {
    const { port } = await startServer();
    const client = await exchange(port, post("/", `Long: ${"x".repeat(20_000)}`));
    await expect.poll(client.statuses).toEqual([431]);
  });

  it("close the responses that wait behind a stream, too", async () => {
    const open = new Set<ServerResponse>();
    const { port } = await startServer({
      onRequest: (_request, response) => {
        open.add(response.once("close", () => open.delete(response)));
        response.write("event");
      },
    });
    const client = await exchange(port, post("/stream").repeat(3));
    await expect.poll(() => open.size).toBe(3);
    const responses = [...open];
    client.socket.destroy();
    await expect.poll(() => open.size).toBe(0);
    expect(responses.map(({ destroyed }) => destroyed)).toEqual([true, true, true]);
  });

  it("all end with the server, which does not report them", async () => {
    const server = await startServer({ onRequest: (_request, response) => response.flushHeaders() });
    const client = await exchange(server.port, post("/stream"));
    await expect.poll(client.statuses).toEqual([200]);
    await server.close();
    await client.closed;
    expect(server.closed).toEqual([]);
  });

  it("cannot be taken on a port that is in use", async () => {
    const { port, address } = await startServer();
    await expect(startServer({ port })).rejects.toThrow(`Cannot listen on ${address}: the port is in use.`);
  });
});

describe("requests", () => {
  const zipped = (text: string) => chunk(gzipSync(text).toString("latin1")) + chunk("");
  const gzipHead = post("/", CHUNKED, "Content-Encoding: gzip");

  async function outcomeOf(request: string): Promise<string | undefined> {
    let outcome: string | undefined;
    const { port } = await startServer({
      onRequest: async (incoming) => {
        outcome = await readBody(incoming, 100).then(
          (body) => Buffer.from(body).toString(),
          (error: Error) => (error instanceof TooLargeError ? "too large" : error.message),
        );
      },
    });
    (await exchange(port, request)).socket.end();
    await expect.poll(() => outcome).toBeDefined();
    return outcome;
  }

  it.each([
    ["in chunks", post("/", CHUNKED) + chunk("ab") + chunk("c") + chunk(""), /^abc$/],
    ["at the limit", post("/", "Content-Length: 100") + "x".repeat(100), /^x{100}$/],
    ["zipped", gzipHead + zipped("abc"), /^abc$/],
    ["said to be too long", post("/", "Content-Length: 101"), /too large/],
    ["found to be too long", post("/", CHUNKED) + chunk("x".repeat(101)), /too large/],
    ["too long once unzipped", gzipHead + zipped("x".repeat(10_000)), /too large/],
    ["wrongly said to be zipped", gzipHead + chunk("abc") + chunk(""), /not valid gzip/],
    ["cut short", `${post("/", "Content-Length: 5")}ab`, /connection closed/],
  ])("may have a body that is %s", async (_name, request, expected) => {
    expect(await outcomeOf(request)).toMatch(expected);
  });

  it("count the last of two headers", async () => {
    const { port } = await startServer({
      onRequest: (request, response) => response.end(`[${lastHeader(request, "accept")}]`),
    });
    const client = await exchange(port, post("/", "Accept: first", "ACCEPT: last"));
    await expect.poll(client.received).toContain("[last]");
  });
});
