import { validateId } from "./ids.js";
import { testRules } from "./testing/fixtures.js";

const id = (value: string) => () => validateId("task_id", value);

testRules([
  ["spaces, dots and any script", id("web.1 ... é日本😀\u0085")],
  ["255 bytes", id("x".repeat(255))],
  ["an empty id", id(""), "'task_id' must not be empty"],
  ["256 bytes in fewer characters", id("é".repeat(128)), "'task_id' is 256 bytes long"],
  ["a dot", id("."), 'must not be "."'],
  ["two dots", id(".."), 'must not be ".."'],
  ["a slash", id("a/b"), 'no slash, backslash or control character, but is "a/b"'],
  ["a backslash", id("a\\b"), "no slash, backslash"],
  ["a newline", id("a\n"), 'control character, but is "a\\n"'],
  ["DEL", id("a\x7f"), "control character"],
]);
