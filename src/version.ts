import { readFileSync } from "node:fs";

/** The Mesos release that Holdfast stands in for. Clients parse it, so it carries no suffix. */
export const MESOS_VERSION = "1.12.0";

const manifest: { version: string } = JSON.parse(
  readFileSync(new URL("../package.json", import.meta.url), "utf8"),
);

export const HOLDFAST_VERSION = manifest.version;
