import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { parseMasterFlags } from "../flags.js";
import { exposureWarning } from "./exposure.js";

const dir = mkdtempSync(join(tmpdir(), "holdfast-security-"));
afterAll(() => rmSync(dir, { recursive: true }));

let count = 0;
function saved(content: string | Uint8Array): string {
  const path = join(dir, `file-${++count}`);
  writeFileSync(path, content, { mode: 0o600 });
  return path;
}

const parse = (...args: string[]) => parseMasterFlags(["--work_dir=/w", ...args]);

describe("--credentials", () => {
  const JSON_FORM =
    '{\n"credentials": [\n{"principal": "ops", "secret": "hush"},\n{"principal": "app", "secret": "p:é#"}\n]\n}\n';
  const OLD_FORM = "# Who may come in\nops hush\n\napp\tp:é#  \n";

  test.each([JSON_FORM, OLD_FORM])("reads %j however it was saved, and shows only its path", (text) => {
    const windows = `\ufeff${text.replaceAll("\n", "\r\n")}`;
    for (const content of [text, text.trim(), windows, Buffer.from(windows, "utf16le")]) {
      const path = saved(content);
      const { config, notices } = parse(`--credentials=file://${path}`);
      expect(Object.fromEntries(config.credentials ?? [])).toEqual({ ops: "hush", app: "p:é#" });
      expect([config.flags.credentials, notices]).toEqual([`file://${path}`, []]);
    }
  });

  test.each([
    ["", "no credentials"],
    ["\nops hush now", "line 2 must be a principal, a space and a secret"],
    ["ops:hush", "line 1"],
    ["ops hush\nops hush2", '"ops" has two secrets'],
    ['{"principal": "ops", "secret": "hush"}', 'expected {"credentials"'],
    ['{"credentials": [{"principal": "ops", "password": "hush"}]}', 'credentials[0] needs a "secret"'],
    ['{"credentials": [\n{"principal": "ops", "secret": hush}]}', "line 2, column 32"],
    ['// hush\n{"credentials": []}', "line 1, column 1 a comment"],
    ['{"credentials": [{"principal": "ops", "secret": "hush"', "ends too soon"],
  ])("refuses %j with the file and the cause, but not the secret", (text, cause) => {
    const path = saved(text);
    const start = () => parse(`--credentials=${path}`);
    for (const part of [path, cause]) expect(start).toThrow(part);
    expect(start).not.toThrow("hush");
  });

  test("does not repeat a secret that is given in place of the path", () => {
    const start = () => parse('--credentials={"credentials":[{"principal":"ops","secret":"hush"}]}');
    expect(start).toThrow("must be the path");
    expect(start).not.toThrow("hush");
  });

  test("warns of a file that others can read", () => {
    const path = saved("ops hush");
    chmodSync(path, 0o644);
    expect(parse(`--credentials=${path}`).notices).toEqual([expect.stringContaining("chmod o-rwx")]);
  });

  test("is needed by a realm that is on", () => {
    expect(() => parse("--authenticate_http")).toThrow("--authenticate_http_readwrite would let nobody in");
  });
});

describe("--acls", () => {
  const rule = (list: string, objects: string) =>
    `{"${list}": [{"principals": {"type": "ANY"}, ${objects}}]}`;

  test.each([
    ["[]", "expected an object"],
    [rule("run_task", '"users": {}'), "'run_task' is not a name that ACLs have. Did you mean 'run_tasks'?"],
    [rule("run_tasks", '"users": {"value": ["a"]}'), "'run_tasks[0].users.value'"],
    [
      rule("run_tasks", '"users": {"type": "none"}'),
      "'run_tasks[0].users.type' must be one of SOME, ANY, NONE",
    ],
    [
      rule("run_tasks", '"users": {"values": ["root "]}'),
      "'run_tasks[0].users.values' has a name with space",
    ],
    ['{"run_tasks": [{"users": {}}]}', "'run_tasks[0].principals' is required"],
    [rule("drain_agents", '"agents": {"values": ["a"]}'), "'drain_agents[0].agents' cannot list values"],
    [rule("get_endpoints", '"paths": {"values": ["/state"]}'), `'get_endpoints[0].paths' has "/state"`],
    ['\r\n\r\n{"permissive": false,\r\n}', "line 4, column 1 a comma comes before"],
  ])("refuses %j with the file, the place and the cause", (text, cause) => {
    const path = saved(text);
    for (const part of [path, cause]) expect(() => parse(`--acls=${path}`)).toThrow(part);
  });

  test("takes an agent's lists, and says which rules do nothing", () => {
    const notices = (text: string) => parse(`--acls=${saved(`\ufeff${text}\r\n`)}`).notices;
    expect(notices(rule("access_sandboxes", '"users": {"type": "NONE"}'))).toEqual([]);
    expect(notices(rule("set_quotas", '"roles": {}'))).toEqual([expect.stringContaining("'update_quotas'")]);
    expect(notices(rule("mark_agents_gone", '"agents": {}'))).toEqual([expect.stringContaining("no effect")]);
  });
});

test("a master beyond loopback names each way in that needs no authentication", () => {
  const { config } = parse(`--credentials=${saved("ops hush")}`, "--authenticate_http_readonly");
  expect(exposureWarning("127.0.0.1", config)).toBeUndefined();
  expect(exposureWarning("0.0.0.0", config)).toMatch(
    /0\.0\.0\.0 .*change the cluster.*--authenticate_http_readwrite/,
  );
  expect(exposureWarning("0.0.0.0", config)).not.toContain("readonly");
});
