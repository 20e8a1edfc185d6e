import { expect, test } from "vitest";
import * as values from "./values.js";

const TYPES = {
  duration: values.duration,
  bytes: values.bytes,
  rate: values.rate,
  percentage: values.percentage,
  port: values.port,
  number: values.number,
  ip: values.ipAddress,
  path: values.path,
  list: values.listOf(values.integer()),
};

type Name = keyof typeof TYPES;

test.each<[Name, string, unknown]>([
  ["duration", "15secs", 15_000],
  ["duration", "0.5hrs", 1_800_000],
  ["duration", "2weeks", 1_209_600_000],
  ["duration", "1500us", 1.5],
  ["duration", "0ns", 0],
  ["bytes", "2KB", 2048],
  ["bytes", "3gb", 3 * 2 ** 30],
  ["rate", "2/10mins", { permits: 2, perMs: 600_000 }],
  ["percentage", "12.5%", 0.125],
  ["port", "0", 0],
  ["number", ".5", 0.5],
  ["path", "file:///var/lib/x", "/var/lib/x"],
  ["list", "1, 2,,\n3", [1, 2, 3]],
])("the %s %j is %j", (name, text, value) => {
  expect(TYPES[name].parse(text)).toEqual(value);
});

test.each<[Name, string[]]>([
  ["duration", ["15", "15s", "secs", "-1secs", "1.2.3secs", "1,5secs", "99999999weeks", "1constructor", ""]],
  ["bytes", ["1", "1.5MB", "MB", "1PB", "99999999999TB"]],
  ["rate", ["1", "0/1secs", "1/0secs", "1/", "1.5/1secs"]],
  ["percentage", ["50", "101%", "%", "-1%"]],
  ["port", ["65536", "-1", "0x10", "1e3", "80.0", ""]],
  ["number", ["", "NaN", "Infinity", "1e999", "0,5", "-1"]],
  ["ip", ["localhost", "::1", "10.0.0", "10.0.0.256"]],
  ["path", ["", "file://"]],
])("a %s is never guessed from %j", (name, texts) => {
  for (const text of texts) expect(() => TYPES[name].parse(text), text).toThrow(/^expected /);
});
