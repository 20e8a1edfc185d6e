/** `--firewall_rules` */

import { json } from "../../flags/values.js";
import { fullPath } from "../http/paths.js";

const FORM = '{"disabled_endpoints": {"paths": ["/files/browse"]}}';

/** The disabled paths. */
export const firewallRules = json((parsed): ReadonlySet<string> => {
  const { paths = [] } = onlyMember(
    onlyMember(parsed, "disabled_endpoints").disabled_endpoints ?? {},
    "paths",
  );
  const listed = [paths].flat();
  if (!listed.every((path) => typeof path === "string")) throw new Error(`expected paths, as in ${FORM}`);
  return new Set(listed.map((path) => fullPath(path.trim())));
});

/** Mesos skips a name that it does not know, which would leave the endpoints open. */
function onlyMember(value: unknown, name: string): Record<string, unknown> {
  if (typeof value !== "object" || value === null || Array.isArray(value))
    throw new Error(`expected ${FORM}`);
  const stray = Object.keys(value).find((key) => key !== name);
  if (stray !== undefined) throw new Error(`'${stray}' is not a name that the rules have. Write ${FORM}`);
  return { ...value };
}

/** A route is disabled under all of its spellings. Holdfast's own go with those of Mesos that give the same. */
export function isDisabled(rules: ReadonlySet<string> | undefined, route: string, path = route): boolean {
  if (!rules) return false;
  const twin =
    route === "/metrics" ? "/metrics/snapshot" : route.startsWith("/holdfast/") ? "/api/v1" : route;
  return [fullPath(path), fullPath(path).replace(/(?<=\.json)\/.*/, ""), route, twin].some((each) =>
    rules.has(each),
  );
}
