import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { Call, Response } from "../wire/generated/master.js";
import { decodeAs, encodeAs, MediaType } from "../wire/media.js";
import { masterUrl } from "./http.js";
import { Operator } from "./index.js";
import { serve } from "./testing/fake-master.js";

test.each(["json", "protobuf"] as const)(
  "in %s, a call gives its result, or {} if it has none",
  async (format) => {
    const healthy: Response = { type: "GET_HEALTH", get_health: { healthy: true } };
    const master = await serve(async (request, response) => {
      const { type } = decodeAs(MediaType[format], Call, await buffer(request));
      response.end(type === "GET_HEALTH" ? encodeAs(MediaType[format], Response, healthy) : "");
    });
    const operator = new Operator({ master, format });
    expect(await operator.call({ type: "GET_HEALTH" })).toEqual(healthy);
    expect(await operator.call({ type: "TEARDOWN", teardown: { framework_id: { value: "f" } } })).toEqual({});
  },
);

test("a credential follows a redirect to the leader", async () => {
  const seen: unknown[] = [];
  const leader = await serve((request, response) => {
    seen.push(request.headers.authorization);
    response.end();
  });
  const master = await serve((_, response) =>
    response.writeHead(307, { Location: `//${leader}/api/v1` }).end(),
  );
  await new Operator({ master, credential: { principal: "a", secret: "b" } }).call({ type: "GET_HEALTH" });
  expect(seen).toEqual(["Basic YTpi"]);
});

test("masters that redirect in a circle, and servers that are no master, end in an error", async () => {
  const circle = await serve((_, response) => response.writeHead(307, { Location: "/api/v1" }).end());
  await expect(new Operator({ master: circle }).call({ type: "GET_HEALTH" })).rejects.toThrow(
    "No master behind",
  );
  const other = await serve((_, response) => response.end("<html>"));
  await expect(new Operator({ master: other }).call({ type: "GET_HEALTH" })).rejects.toThrow(
    "Cannot understand",
  );
});

test("events from a server that is no master end in an error, not in a loop of subscriptions", async () => {
  let requests = 0;
  const stop = new AbortController();
  const master = await serve((_, response) => {
    if (++requests > 1) stop.abort();
    response.end("<html>");
  });
  await expect(new Operator({ master }).events({ signal: stop.signal }).next()).rejects.toThrow(
    "Cannot understand",
  );
});

test.each([
  ["host", "http://host:5050/"],
  ["host:80", "http://host/"],
  ["master@10.0.0.1:5051\n", "http://10.0.0.1:5051/"],
  ["https://proxy/mesos", "https://proxy/mesos/"],
])("the address %j is %s", (address, url) => {
  expect(masterUrl(address).href).toBe(url);
});

test.each(["", "a b", "host:port", "zk://u:secret@zk"])("%j is refused as an address", (address) => {
  expect(() => masterUrl(address)).toThrow("Give host:port");
  expect(() => masterUrl(address)).not.toThrow("secret");
});
