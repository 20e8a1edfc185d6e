import { expect, onTestFinished, test } from "vitest";
import { Scheduler } from "../../client/index.js";
import { FakeMaster, serve } from "../../client/testing/fake-master.js";
import { Sandbox } from "./sandbox.js";

test.each([
  ["answers /version", { "/version": { version: "1.12.0" } }],
  ["has no /version beside its API, as after a standby's redirect", {}],
])("output comes from the agent under a stock master that %s", async (_what, pages) => {
  const master = await FakeMaster.start();
  master.pages = pages;
  const scheduler = await Scheduler.subscribe({
    master: master.address,
    framework: { user: "u", name: "n" },
  });
  onTestFinished(() => scheduler.close());
  const state = { frameworks: [{ executors: [{ id: "t", directory: "/sandbox" }] }] };
  const agent = await serve(({ url }, response) =>
    response.end(JSON.stringify(url === "/state" ? state : { data: "hello" })),
  );
  const [ip, port] = agent.split(":");
  const offer = { hostname: "agent", url: { scheme: "http", address: { ip, port: Number(port) } } };
  expect(String((await new Sandbox(scheduler, offer, "t").read("stdout", 0)).data)).toBe("hello");
});
