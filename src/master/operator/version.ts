import { statSync } from "node:fs";
import { MESOS_VERSION } from "../../version.js";
import type { VersionInfo } from "../../wire/generated/mesos.js";

/** When this copy was compiled or installed. The package holds no date or user, so that it is reproducible. */
const built = statSync(new URL(import.meta.url)).mtime;

export const VERSION_INFO: VersionInfo = {
  version: MESOS_VERSION,
  build_date: built.toISOString().slice(0, "YYYY-MM-DD hh:mm:ss".length).replace("T", " "),
  build_time: Math.floor(built.getTime() / 1000),
  build_user: "",
};
