// The build's last step, after the compiler's.
import { readFileSync, rmSync } from "node:fs";
import { build } from "esbuild";

// Loading some hundreds of modules one by one took a third of a master's start.
rmSync("dist/bundle", { recursive: true, force: true });
await build({
  entryPoints: { "cli/main": "dist/cli/entry.js" },
  outdir: "dist",
  chunkNames: "bundle/[name]-[hash]",
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  packages: "external",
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
