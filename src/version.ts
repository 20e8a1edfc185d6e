import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

/** The Mesos release that Holdfast stands in for. Clients parse it, so it carries no suffix. */
export const MESOS_VERSION = "1.12.0";

const manifest: { version: string } = JSON.parse(
  readFileSync(createRequire(import.meta.url).resolve("holdfast/package.json"), "utf8"),
);

export const HOLDFAST_VERSION = manifest.version;
