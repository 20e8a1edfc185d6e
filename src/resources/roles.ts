/** The role of resources that nobody has reserved, and of frameworks that name none. */
export const DEFAULT_ROLE = "*";

const FORBIDDEN_CHARACTERS = /[\t\n\v\f\r \x7f]/;

/** Says what is wrong with a role name, if anything. */
export function validateRole(role: string): string | undefined {
  if (role === DEFAULT_ROLE) return undefined;
  if (role === "") return "a role needs a name; use '*' for the default role";
  for (const segment of role.split("/")) {
    const problem = segmentProblem(segment);
    if (problem) return `role ${JSON.stringify(role)} ${problem}`;
  }
  return undefined;
}

function segmentProblem(segment: string): string | undefined {
  if (segment === "") return "needs a name on both sides of every '/'";
  if (segment === "." || segment === ".." || segment === "*") return `may not have '${segment}' as a segment`;
  if (segment.startsWith("-")) return "may not have a segment that begins with '-'";
  if (FORBIDDEN_CHARACTERS.test(segment)) return "may not contain whitespace or DEL";
  return undefined;
}

/** Whether `role` lies below `ancestor`: "eng/web" lies below "eng", and "eng" does not. */
export function isStrictSubroleOf(role: string, ancestor: string): boolean {
  return role[ancestor.length] === "/" && role.startsWith(ancestor);
}

/** The roles above `role`, nearest first: "a/b/c" gives "a/b" and "a". */
export function ancestorsOf(role: string): string[] {
  const ancestors: string[] = [];
  for (let end = role.lastIndexOf("/"); end > 0; end = role.lastIndexOf("/", end - 1)) {
    ancestors.push(role.slice(0, end));
  }
  return ancestors;
}
