import { expect, it } from "vitest";
import { addressOf, parsePid } from "./pid.js";

it("splits a pid into its actor and address", () => {
  const pid = { actor: "slave(1)", host: "127.0.0.1", port: 5051 };
  expect(parsePid("slave(1)@127.0.0.1:5051")).toEqual(pid);
  expect(addressOf(pid)).toBe("127.0.0.1:5051");
  expect(addressOf("slave(1)@127.0.0.1:5051")).toBe("127.0.0.1:5051");
});

it.each([
  "",
  "a",
  "a@h",
  "@h:1",
  "a@:1",
  "a@h:0",
  "a@h:01",
  "a@h:65536",
  "a@h:1\n",
  "a b@h:1",
  "a/b@h:1",
  "é@h:1",
])("refuses %j", (text) => {
  expect(parsePid(text)).toBeUndefined();
});
