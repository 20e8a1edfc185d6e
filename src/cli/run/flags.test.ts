import { expect, test } from "vitest";
import { parseFlags } from "../../flags/parse.js";
import { RUN_FLAGS } from "./flags.js";
import { taskFor } from "./task.js";

test("a URL is fetched under its name without the query, and a file:// URI is left for the agent to read", () => {
  const { config } = parseFlags(RUN_FLAGS, [
    "--uri=https://host/app.tgz?sig=a/b",
    "--uri=file:///absent/a?b",
  ]);
  expect(taskFor({ ...config, words: ["true"], deadlineMs: undefined }, []).command?.uris).toEqual([
    { value: "https://host/app.tgz?sig=a/b", output_file: "app.tgz" },
    { value: "file:///absent/a?b" },
  ]);
});

test.each([
  ["--uri=https://host/?sig=sesame", '"https://host/": expected a URL or a path that ends in a file'],
  ["--ports=any,0", "expected any, or a number from 1 to 65535"],
  ["--ports=80,80", "expected each port only once"],
  ["--attribute=rack", "expected NAME:VALUE"],
  ["--gpus=0.5", "expected a whole number"],
  ["--agent=", "expected an agent's name or id"],
  ["--timeout=0secs", "at least 1ms"],
])("%s is refused", (argument, cause) => {
  expect(() => parseFlags(RUN_FLAGS, [argument])).toThrow(cause);
});
