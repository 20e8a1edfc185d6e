import { expect, test } from "vitest";
import { formatZooKeeperAddress, parseZooKeeperAddress } from "./address.js";

test("an address has servers, a path, and perhaps a password with any characters in it", () => {
  const address = parseZooKeeperAddress(
    "zk://me:p@ss/w:rd@a.example,10.0.0.2:2182,[::1]:2183//dc1/mesos/\r\n",
  );
  expect(address).toEqual({
    servers: [
      { host: "a.example", port: 2181 },
      { host: "10.0.0.2", port: 2182 },
      { host: "::1", port: 2183 },
    ],
    path: "/dc1/mesos",
    credentials: "me:p@ss/w:rd",
  });
  expect(formatZooKeeperAddress(address)).toBe("zk://a.example:2181,10.0.0.2:2182,[::1]:2183/dc1/mesos");
});

test.each([
  ["me:hunter2@host:2181/mesos", /expected zk:\/\//],
  ["zk://me:hunter2@host:2181", /a path after the servers/],
  ["zk://me:hunter2@host:2181/", /a path after the servers/],
  ["zk://hunter2@host/mesos", /user:password/],
  ["zk://me:hunter2@host:99999/mesos", /host:port/],
  ["zk://me:hunter2@a,,b/mesos", /host:port/],
  ["zk://me:hunter2@host/a/../b", /without spaces/],
])("%s is refused without repeating the password", (text, message) => {
  expect(() => parseZooKeeperAddress(text)).toThrow(message);
  expect(() => parseZooKeeperAddress(text)).not.toThrow(/hunter2/);
});
