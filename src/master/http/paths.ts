/** The many spellings of a route. */

/** No route is deeper than this, so no more of a path need be looked at. */
const MAX_ROUTE_SEGMENTS = 4;

/** Until 1.8, Mesos had these with `.json` at the end too. */
const WITH_JSON = /^(\/(?:state|tasks|roles|files\/(?:browse|debug|download|read)))\.json$/;

/** As in Mesos, `/master` in front is optional, and so are slashes at the end. */
export function fullPath(path: string): string {
  return `/${segmentsOf(path).join("/")}`;
}

function segmentsOf(path: string): string[] {
  const segments = path.split("/").filter((segment) => segment !== "");
  return segments[0] === "master" ? segments.slice(1) : segments;
}

/** The longest route that begins the path takes it. */
export function routeFor(path: string, routes: ReadonlySet<string>): string {
  const segments = segmentsOf(path);
  if (segments.length === 0) return "/";
  for (let length = Math.min(segments.length, MAX_ROUTE_SEGMENTS); length > 0; length--) {
    const route = `/${segments.slice(0, length).join("/")}`.replace(WITH_JSON, "$1");
    if (routes.has(route)) return route;
  }
  return fullPath(path);
}
