// The build's last step, after the compiler's.
import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { build } from "esbuild";
import { writeCodeCache } from "../src/system/code-cache.js";

const PROGRAM = "dist/bundle/program.js";

/** lmdb finds its native part beside itself, and a master does not need undici to start. */
const NOT_BUNDLED = ["lmdb", "undici"];

/** The licence of every package that has a file among these. */
function licencesOf(files: readonly string[]): string {
  const folders = files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file) ?? []);
  const licences = [...new Set(folders)].sort().map((folder) => {
    const name = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    if (name === undefined) throw new Error(`${folder} has no licence file, so it cannot be bundled.`);
    const text = readFileSync(join(folder, name), "utf8");
    return `Includes ${folder.replace(/^.*node_modules\//, "")}.\n\n${text.trim()}\n`;
  });
  return licences.join("\n");
}

// One script, because only a script can be given to V8 with its bytecode. Its modules still run only when imported.
rmSync("dist/bundle", { recursive: true, force: true });
const { metafile } = await build({
  entryPoints: ["dist/cli/entry.js"],
  outfile: PROGRAM,
  bundle: true,
  format: "cjs",
  platform: "node",
  external: NOT_BUNDLED,
  supported: { "dynamic-import": false },
  define: { "import.meta.url": "programUrl" },
  banner: { js: "(function (require, programUrl) {" },
  footer: { js: "})" },
  metafile: true,
});
writeFileSync("dist/bundle/LICENSES.txt", licencesOf(Object.keys(metafile.inputs)));
writeCodeCache(PROGRAM);
await build({
  entryPoints: ["dist/cli/launcher.js"],
  outfile: "dist/cli/main.js",
  bundle: true,
  format: "esm",
  platform: "node",
});

// A start or a first commit waits for these, and Node loads one CommonJS file sooner than a few modules.
await build({
  entryPoints: ["dist/registry/probe.js", "dist/registry/writer-thread.js"],
  outdir: "dist/bundle",
  outExtension: { ".js": ".cjs" },
  bundle: true,
  platform: "node",
  external: NOT_BUNDLED,
  define: { "import.meta.url": "__filename" },
});

// The console is a few files that the master serves, so that a page needs nothing from outside.
await build({
  entryPoints: ["main.tsx", "main.css", "index.html", "icon.svg"].map((name) => `src/ui/${name}`),
  outdir: "dist/ui",
  loader: { ".html": "copy", ".svg": "copy" },
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2023",
  banner: { js: `/*! Includes Preact.\n\n${readFileSync("node_modules/preact/LICENSE", "utf8")}*/` },
});
