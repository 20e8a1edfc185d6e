import { expect, it } from "vitest";
import { readBody } from "../server.js";
import { connectRaw, startServer } from "../testing/sockets.js";

const post = (path, body, ...headers) =>
  `POST ${path} HTTP/1.1\r\n${[...headers, `Content-Length: ${body.length}`, "", ""].join("\r\n")}${body}`;
const message = (body) => post("/master/m", body, "Libprocess-From: slave(1)@127.0.0.1:5051");

/** Calls to /quick take the short cut, unless their body is "decline". The test answers them. */
async function start() {
  const calls = [];
  const slowBodies = [];
  const server = await startServer({
    shortCutFor: ({ path }) =>
      path !== "/quick"
        ? undefined
        : (body) =>
            String(body) === "decline"
              ? undefined
              : new Promise((answer) => calls.push({ body: String(body), answer })),
    onRequest: async (request, response) => {
      slowBodies.push(String(await readBody(request, 100)));
      response.end("slow");
    },
  });
  return { ...server, calls, slowBodies, client: await connectRaw(server.port) };
}

it("answers pipelined requests in their order, whichever is ready first", async () => {
  const { client, calls, messages } = await start();
  client.socket.write(post("/quick", "a") + message("b") + post("/quick", "c"));
  await expect.poll(() => calls.length).toBe(2);
  expect(messages).toHaveLength(1);
  calls[1].answer({ status: 400, text: "é" });
  await new Promise(setImmediate);
  calls[0].answer({ status: 200 });
  await expect.poll(client.statuses).toEqual([200, 202, 400]);
  expect(client.received()).toMatch(/charset=utf-8\r\nContent-Length: 2\r\n.*\r\n\r\nÃ©$/s);
});

it.each([
  ["has no short cut", post("/other", "decline")],
  ["is declined", post("/quick", "decline")],
])(
  "gives the connection to Node at a request that %s, once all before it are answered",
  async (_name, odd) => {
    const { client, calls, slowBodies, messages, closed } = await start();
    client.socket.write(post("/quick", "a") + odd + message("b").slice(0, 30));
    await expect.poll(() => calls.length).toBe(1);
    client.socket.write(message("b").slice(30) + post("/quick", "c"));
    await new Promise(setImmediate);
    expect([slowBodies, messages]).toEqual([[], []]);

    calls[0].answer({ status: 409 });
    await expect.poll(client.statuses).toEqual([409, 200, 202, 200]);
    expect(slowBodies).toEqual(["decline", "c"]);
    expect(calls).toHaveLength(1);
    client.socket.destroy();
    await expect.poll(() => closed).toEqual([messages[0].connection]);
  },
);

it("answers a client that has closed its own half", async () => {
  const { client, calls } = await start();
  client.socket.end(post("/quick", "a"));
  await expect.poll(() => calls.length).toBe(1);
  calls[0].answer({ status: 202 });
  await client.closed;
  expect(client.statuses()).toEqual([202]);
});

it("stops reading while too many answers are owed, and goes on when they are given", async () => {
  const { client, calls } = await start();
  const total = 20_000;
  client.socket.write(post("/quick", "a").repeat(total));
  await expect.poll(() => calls.length).toBeGreaterThan(1000);
  for (let turns = 0; turns < 20; turns++) await new Promise(setImmediate);
  expect(calls.length).toBeLessThan(5000);

  let answered = 0;
  while (answered < total) {
    for (const { answer } of calls.slice(answered)) answer({ status: 202 });
    answered = calls.length;
    await new Promise(setImmediate);
  }
  await expect.poll(() => client.statuses().length).toBe(total);
});

it("stops reading while its peer reads no answers, and goes on when it does", async () => {
  const { client, calls } = await start();
  client.socket.pause().write(post("/quick", "first"));
  await expect.poll(() => calls.length).toBe(1);
  // More than the kernel takes.
  calls[0].answer({ status: 400, text: "a".repeat(32 * 1024 * 1024) });
  await new Promise(setImmediate);
  await new Promise((resolve) => client.socket.write(post("/quick", "second"), resolve));
  for (let turns = 0; turns < 20; turns++) await new Promise(setImmediate);
  expect(calls.length).toBe(1);

  client.socket.resume();
  await expect.poll(() => calls.map(({ body }) => body)).toEqual(["first", "second"]);
});

it("delivers nothing more of a read once a handler has closed its connection", async () => {
  const bodies = [];
  const { port } = await startServer({
    onMessage: ({ body, connection }) => {
      bodies.push(String(body));
      connection.close();
    },
  });
  const client = await connectRaw(port);
  client.socket.write(message("first") + message("second"));
  await client.closed;
  expect(bodies).toEqual(["first"]);
});
