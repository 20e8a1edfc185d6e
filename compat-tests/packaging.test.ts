import { cpSync, existsSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect } from "vitest";
import { isRunning, Program, succeed, WELCOME } from "../src/cli/testing/program.js";
import { scratchDirectory } from "../src/system/testing/scratch.js";
import { test } from "./support/fixture.js";
import { expectExamplesTypeCheck, expectServiceSurvives } from "./support/service-example.js";

const CHECKOUT = fileURLToPath(new URL("..", import.meta.url));

/** Each test installs and compiles from nothing. */
const TIMEOUT_MS = 480_000;

const env = {
  npm_config_prefer_offline: "true",
  npm_config_audit: "false",
  npm_config_fund: "false",
  NODE_EXTRA_CA_CERTS: process.env.REGISTRY_CA_CERTS ?? "",
};

/** The work tree as a fresh clone would have it. Building there leaves alone the `dist` that other tests run. */
async function freshCopy(): Promise<string> {
  const copy = scratchDirectory();
  const listing = await succeed(["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"], {
    cwd: CHECKOUT,
  });
  for (const file of listing.split("\0")) {
    if (file !== "" && existsSync(join(CHECKOUT, file))) cpSync(join(CHECKOUT, file), join(copy, file));
  }
  return copy;
}

/** Gives the project that it was installed in. */
async function expectWorksOnceInstalled(source: string): Promise<string> {
  const cwd = scratchDirectory();
  writeFileSync(join(cwd, "package.json"), '{"private": true}');
  await succeed(["npm", "install", source], { cwd, env });

  const holdfast = join(cwd, "node_modules/.bin/holdfast");
  const master = await new Program([holdfast, "local", "--port=0"], { cwd }).says(WELCOME);
  expect(await succeed([holdfast, "run", `--master=${master}`, "--", "echo", "hello"], { cwd })).toBe(
    "hello\n",
  );

  const listExports = 'console.log(Object.keys(await import("holdfast")).join())';
  expect(await succeed([process.execPath, "--input-type=module", "-e", listExports], { cwd })).toBe(
    "MasterError,Operator,Scheduler\n",
  );
  return cwd;
}

test("a fresh clone starts with npm start, runs a task with npx, and packs examples that work", {
  timeout: TIMEOUT_MS,
}, async ({ cluster }) => {
  const cwd = await freshCopy();
  const npm = new Program(["npm", "start", "--", "--port=0"], { cwd, env });
  const master = await npm.says(WELCOME, TIMEOUT_MS);
  expect(npm.stdout).toContain(`npx holdfast run --master=${master} -- echo hello`);

  // npx links the checkout into its cache, which must not be the developer's.
  const npxOptions = { cwd, env: { ...env, npm_config_cache: scratchDirectory(), MESOS_MASTER: master } };
  const task = new Program(
    ["npx", "holdfast", "run", "--shell", "--", "echo pid $$; exec sleep 600"],
    npxOptions,
  );
  const pid = await task.says(/pid (\d+)\n/);

  // The worst way for npm to end: it passes nothing on.
  npm.child.kill("SIGKILL");
  await npm.result;
  expect(await isRunning(pid)).toBe(false);

  const pack = await new Program(["npm", "pack", "--json"], { cwd, env }).result;
  expect(pack.stderr).not.toMatch(/Installing|Building/);
  const [{ filename, files }] = JSON.parse(pack.stdout);
  expect(files.filter(({ path }: { path: string }) => /\.test\.|\/testing\/|\/\./.test(path))).toEqual([]);
  const project = await expectWorksOnceInstalled(join(cwd, filename));
  cpSync(join(project, "node_modules/holdfast/examples"), project, { recursive: true });
  await Promise.all([expectExamplesTypeCheck(project), expectServiceSurvives(project, cluster)]);
});

test("it installs from a git URL", { timeout: TIMEOUT_MS }, async () => {
  const cwd = await freshCopy();
  const git = [
    "git",
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.com",
    "-c",
    "commit.gpgsign=false",
  ];
  for (const step of [["init"], ["add", "."], ["commit", "--message=Copy"]])
    await succeed([...git, ...step], { cwd });
  await expectWorksOnceInstalled(`git+file://${cwd}`);
});
