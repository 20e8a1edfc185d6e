/** Turns `proto/` into `src/wire/generated/`: one TypeScript module for each protobuf package. */
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import protobuf from "protobufjs";
import { renderModules } from "./schema-modules.js";

const protoDir = fileURLToPath(new URL("../proto", import.meta.url));
const outputDir = fileURLToPath(new URL("../src/wire/generated", import.meta.url));

function loadSchema(): protobuf.Root {
  const root = new protobuf.Root();
  root.resolvePath = (_origin, target) => resolve(protoDir, target);
  const files = readdirSync(protoDir, { recursive: true, encoding: "utf8" });
  root.loadSync(files.filter((file) => file.endsWith(".proto")).sort(), { keepCase: true });
  root.resolveAll();
  return root;
}

/** Leaves an unchanged file alone, and never shows half of one to a compiler that is running. */
function writeIfChanged(path: string, text: string): void {
  if (existsSync(path) && readFileSync(path, "utf8") === text) return;
  const draft = `${path}.${process.pid}.draft`;
  writeFileSync(draft, text);
  renameSync(draft, path);
}

const modules = renderModules(loadSchema());
mkdirSync(outputDir, { recursive: true });
for (const [file, text] of modules) writeIfChanged(join(outputDir, file), text);
for (const file of readdirSync(outputDir)) {
  if (file.endsWith(".ts") && !modules.has(file)) rmSync(join(outputDir, file), { force: true });
}
