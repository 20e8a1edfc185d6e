import { expect, test } from "vitest";
import { schedulerShortCut } from "./short-cut.js";

test("a connection is judged afresh after a reload, and keeps its short cut while its password holds", async () => {
  const credentialsWith = (secret) => [new Map([["app", secret]]), new Map()];
  const config = { credentials: credentialsWith("old") };
  const principals = [];
  const submit = async ({ from }) => {
    principals.push(from.principal);
    return { status: "accepted" };
  };
  const headers = new Map([
    ["mesos-stream-id", "stream"],
    ["content-type", "application/json"],
    ["authorization", `Basic ${btoa("app:old")}`],
  ]);
  const head = { path: "/api/v1/scheduler", headers };
  const shortCut = schedulerShortCut({ submit }, config, head, { isTrusted: false });
  const call = () => shortCut(Buffer.from('{"type":"REVIVE"}'));

  expect(await call()).toEqual({ status: 202 });
  config.credentials = credentialsWith("old");
  expect(await call()).toEqual({ status: 202 });
  config.credentials = credentialsWith("new");
  expect(await call()).toBeUndefined();
  expect(principals).toEqual(["app", "app"]);
});
