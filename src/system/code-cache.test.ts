import { execFileSync } from "node:child_process";
import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { scratchDirectory } from "./testing/scratch.js";

const built = (path) => fileURLToPath(new URL(`../../dist/${path}`, import.meta.url));

/** In a process of its own, since V8 would remember a source, and the build changes one of its flags. */
function run(statements, path) {
  const source = `import { loadScript, writeCodeCache } from ${JSON.stringify(built("system/code-cache.js"))};
    const path = process.argv[1]; ${statements}`;
  const env = { ...process.env, NODE_OPTIONS: undefined };
  return String(execFileSync(process.execPath, ["--input-type=module", "-e", source, path], { env })).trim();
}

const USE =
  "const script = loadScript(path); console.log(script.cachedDataRejected, script.runInThisContext()())";

function cachedScript() {
  const path = join(scratchDirectory(), "script.js");
  writeFileSync(path, "() => 'one'");
  run("writeCodeCache(path)", path);
  return path;
}

test("V8 takes the cache of a script, and that of the built program", () => {
  expect(run(USE, cachedScript())).toBe("false one");
  expect(run("console.log(loadScript(path).cachedDataRejected)", built("bundle/program.js"))).toBe("false");
});

test("a source that was edited is run as it is now, even if its length is the same", () => {
  const path = cachedScript();
  writeFileSync(path, "() => 'two'");
  expect(run(USE, path)).toBe("undefined two");
});

test.each([
  ["missing", (cache) => rmSync(cache)],
  ["empty", (cache) => writeFileSync(cache, "")],
  ["damaged", (cache) => writeFileSync(cache, readFileSync(cache, "latin1").replace("one", "bad"), "latin1")],
])("a cache that is %s is not shown to V8", (_how, spoil) => {
  const path = cachedScript();
  spoil(`${path}.cache`);
  expect(run(USE, path)).toBe("undefined one");
});
