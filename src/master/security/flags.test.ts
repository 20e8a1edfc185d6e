import { chmodSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, test } from "vitest";
import { allows } from "../../cluster/access/acls.js";
import { trustIn } from "../../wire/networks.js";
import { parseMasterFlags } from "../flags.js";
import { requireTrust } from "./exposure.js";
import { aclsForLog } from "./log-access.js";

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
    '{\n"credentials": [\n{"principal": "ops", "secret": "hush"},\n{"principal": "app", "secret": "p:é#"},\n{"principal": "ops", "secret": "next"}\n]\n}\n';
  const OLD_FORM = "# Who may come in\nops hush\n\napp\tp:é#  \nops next\nops hush\n";

  test.each([JSON_FORM, OLD_FORM])("reads %j however it was saved, and shows only its path", (text) => {
    const windows = `\ufeff${text.replaceAll("\n", "\r\n")}`;
    for (const content of [text, text.trim(), windows]) {
      const path = saved(content);
      const { config, notices } = parse(`--credentials=file://${path}`);
      expect(config.credentials?.map((secrets) => Object.fromEntries(secrets))).toEqual([
        { ops: "hush", app: "p:é#" },
        { ops: "next" },
      ]);
      expect([config.flags.credentials, notices]).toEqual([`file://${path}`, []]);
    }
  });

  test.each([
    ["", "no credentials"],
    ["\nops hush now", "line 2 must be a principal, a space and a secret"],
    ["ops:hush", "line 1"],
    ["ops hush\nops hush2\nops hush3", '"ops" has more than two secrets'],
    [
      '{"credentials": [{"principal": "ops", "secret": "hush",\n"secret": "hush2"}]}',
      'line 2 has "secret" for the second time',
    ],
    ['{"credentials": [{"principal": "ops", "secret": ["hush", "hush2"]}]}', "a second entry"],
    ['{"principal": "ops", "secret": "hush"}', 'expected {"credentials"'],
    ['{"credentials": [{"principal": "ops", "password": "hush"}]}', 'credentials[0] needs a "secret"'],
    ['{"credentials": [\n{"principal": "ops", "secret": hush}]}', "line 2, column 32"],
    ['// hush\n{"credentials": []}', "line 1, column 1: invalid comment"],
    ['{"credentials": [{"principal": "ops", "secret": "hush"', "close brace expected"],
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
    ['\r\n\r\n{"permissive": false,\r\n}', "line 4, column 1: property name expected"],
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

describe("--trusted_networks", () => {
  test.each([
    ["", ["127.0.0.1", "127.9.9.9", "::1", "::ffff:127.0.0.1"], ["10.0.0.1", "0.0.0.0", "::", ""]],
    ["10.0.0.0/24, 10.2.0.7", ["10.0.0.255", "::ffff:10.0.0.1", "10.2.0.7"], ["10.0.1.0", "10.2.0.8"]],
    ["10.0.0.5/23\r\nFD00::/64\r\n", ["10.0.1.1", "fd00::9"], ["10.0.2.1", "fd00:0:0:1::9"]],
    ["::ffff:10.0.0.0/120", ["10.0.0.9", "::ffff:a00:9"], ["10.0.1.9"]],
    ["0.0.0.0/0", ["203.0.113.1", "::ffff:203.0.113.1"], ["fd00::1", "unknown"]],
    ["0.0.0.0/0,::/0", ["203.0.113.1", "fd00::1"], [""]],
  ])("%j trusts %j, and not %j", (value, trusted, others) => {
    const { config } = parseMasterFlags(["--work_dir=/w"], { MESOS_TRUSTED_NETWORKS: value });
    expect([...trusted, ...others].filter(trustIn(config.trustedNetworks))).toEqual(trusted);
  });

  test.each([
    "10.0.0.0/33",
    "10.0.0/24",
    "10.0.0.0/",
    "10.0.0.0/255.0.0.0",
    "010.0.0.1",
    "fd00::/129",
    "*",
    "lan",
  ])("names %j as what is no network", (value) => {
    expect(() => parse(`--trusted_networks=10.1.0.0/16,${value}`)).toThrow(`an address, not "${value}"`);
  });

  test.each(["::ffff:10.0.0.0/24", "::1/64", "::ffff:0:0/96"])(
    "refuses %j, which trusts everyone",
    (value) => {
      expect(() => parse(`--trusted_networks=${value}`)).toThrow("takes in every IPv4 address");
    },
  );
});

describe("a master", () => {
  const own = (address: string, netmask: string, bits: number) => [
    { address, netmask, cidr: `${address}/${bits}`, family: "IPv4", mac: "", internal: false },
  ];
  const interfaces = {
    lo: own("127.0.0.1", "255.0.0.0", 8),
    eth0: own("10.0.5.9", "255.255.252.0", 22),
    docker0: own("172.17.0.1", "255.255.0.0", 16),
  };
  const start = (bindIp: string, advertisedIp: string, ...args: string[]) => {
    const address = { bindIp, advertisedIp, hostname: "" };
    return () => requireTrust(parse(...args).config, address, () => interfaces);
  };
  const closed = (...ways: string[]) => [
    `--credentials=${saved("ops hush")}`,
    ...ways.map((way) => `--authenticate_${way}`),
  ];
  const HTTP = ["http_readonly", "http_readwrite", "http_frameworks"];

  test.each([
    ["10.0.5.9", "203.0.113.1", "10.0.4.0/22"],
    ["0.0.0.0", "10.0.5.9", "10.0.4.0/22"],
    ["0.0.0.0", "127.0.1.1", "10.0.4.0/22,172.17.0.0/16"],
  ])("on %s that advertises %s does not start, and suggests %s", (bindIp, advertisedIp, networks) => {
    expect(start(bindIp, advertisedIp)).toThrow(`add --trusted_networks=${networks} `);
    expect(start(bindIp, advertisedIp, `--trusted_networks=${networks}`)).not.toThrow();
  });

  test("takes an empty list of networks for none", () => {
    expect(start("10.0.5.9", "10.0.5.9", "--trusted_networks=")).toThrow("whom to trust");
  });

  test("starts on loopback, or with every way in closed, and names one that is open", () => {
    expect(start("127.0.0.2", "127.0.0.2")).not.toThrow();
    expect(start("0.0.0.0", "10.0.5.9", ...closed(...HTTP, "frameworks", "agents"))).not.toThrow();
    expect(start("0.0.0.0", "10.0.5.9", ...closed(...HTTP, "agents"))).toThrow(
      /=FILE --authenticate_frameworks$/,
    );
  });
});

test("the log, which names everything, needs a rule of its own for one from whom anything is hidden", () => {
  const only = (...values: string[]) => ({ values });
  const [ANY, NONE] = [{ type: "ANY" }, { type: "NONE" }] as const;
  const acls = {
    view_tasks: [
      { principals: only("ops"), users: ANY },
      { principals: NONE, users: only("payroll") },
    ],
    access_mesos_logs: [{ principals: only("auditor"), logs: ANY }],
  };
  const mayRead = (principal?: string) =>
    allows(aclsForLog(acls, principal), principal, { action: "access_mesos_logs" });
  expect(["ops", "auditor", "app", undefined].filter(mayRead)).toEqual(["ops", "auditor"]);
  expect(aclsForLog(undefined, "app")).toBeUndefined();
});

test("what Mesos once had in its ACLs is accepted with a notice, and so are comments", () => {
  const any = { type: "ANY" };
  const rule = { principals: any, roles: any };
  const noticesOf = (acls) => parseMasterFlags(["--work_dir=/w", `--acls=${JSON.stringify(acls)}`]).notices;
  expect(
    noticesOf({
      _comment: "x",
      get_weights: [rule],
      create_volumes: [{ ...rule, "//": "y", volume_types: any }],
    }),
  ).toEqual([
    expect.stringMatching(/^'get_weights' .* no effect.*'view_roles'/),
    expect.stringMatching(/^'create_volumes\[0\].volume_types' .* no effect/),
  ]);
  expect(noticesOf({ run_tasks: [{ principals: { type: "admin" }, users: any }] })).toEqual([
    expect.stringContaining("covers nobody"),
  ]);
  expect(() => noticesOf({ get_weight: [rule] })).toThrow("is not a name");
  expect(() => noticesOf({ run_tasks: [{ principals: any, user: any }] })).toThrow("Did you mean 'users'");
});
