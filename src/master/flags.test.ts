import fc from "fast-check";
import { expect, test } from "vitest";
import { flagsOf } from "../flags/table.js";
import { FatalError } from "../system/errors.js";
import { MASTER_FLAGS, parseMasterFlags } from "./flags.js";

const parse = (...args: string[]) => parseMasterFlags(["--work_dir=/w", ...args]);

test("the defaults are Mesos's", () => {
  expect(parse().config).toMatchObject({
    port: 5050,
    offerTimeoutMs: undefined,
    allocationIntervalMs: 1000,
    agentPingTimeoutMs: 15_000,
    maxAgentPingTimeouts: 5,
    agentReregisterTimeoutMs: 600_000,
    recoveryAgentRemovalLimit: 1,
    registryMaxAgentAgeMs: 14 * 86_400_000,
    rootSubmissions: true,
    filterGpuResources: true,
  });
});

test("an old single master's command line starts it, with a notice for each flag that does nothing", () => {
  const { config, notices } = parse(
    "--quorum=1",
    "--registry=replicated_log",
    "--no-authenticate_slaves",
    "--authenticators=crammd5",
    "--slave_removal_rate_limit=1/20mins",
    "--roles=web,batch/nightly",
    "--weights=web=2.5",
    "--min_allocatable_resources=cpus:1;mem:64|disk:10",
    '--domain={"fault_domain":{"region":{"name":"r"},"zone":{"name":"z"}}}',
  );
  expect(notices).toEqual([expect.stringMatching(/^--quorum has/)]);
  expect(config).toMatchObject({
    agentRemovalRateLimit: { permits: 1, perMs: 1_200_000 },
    roles: ["web", "batch/nightly"],
    weights: new Map([["web", 2.5]]),
    domain: { fault_domain: { region: { name: "r" }, zone: { name: "z" } } },
  });
  expect(config.minAllocatableResources.map(String)).toEqual(["cpus:1;mem:64", "disk:10"]);
});

test("an empty variable means what it does to Mesos, and is refused where Mesos refuses it", () => {
  const withEmpty = (name) => parseMasterFlags(["--work_dir=/w"], { [`MESOS_${name}`]: "" }).config;
  expect(withEmpty("CLUSTER").cluster).toBe("");
  expect(withEmpty("ROLES").roles).toEqual([]);
  expect(withEmpty("MIN_ALLOCATABLE_RESOURCES").minAllocatableResources).toEqual([]);
  expect(withEmpty("JSONP").jsonp).toBe(true);
  for (const name of ["HTTP_AUTHENTICATORS", "FAIR_SHARING_EXCLUDED_RESOURCE_NAMES"]) withEmpty(name);
  for (const name of ["ZK", "ACLS", "CREDENTIALS", "FIREWALL_RULES", "OFFER_TIMEOUT", "REGISTRY"])
    expect(() => withEmpty(name)).toThrow(`MESOS_${name}`);
});

test.each([
  ['{"disabled_endpoint": {"paths": ["/state"]}}', "'disabled_endpoint' is not a name"],
  ['{"disabled_endpoints": {"path": ["/state"]}}', "'path' is not a name"],
  ['{"disabled_endpoints": ["/state"]}', "expected {"],
])("the firewall rules %s are refused", (rules, message) => {
  expect(() => parse(`--firewall_rules=${rules}`)).toThrow(message);
});

test("a refused flag stops the start, and its value is not repeated", () => {
  expect(() => parse("--modules=/etc/secret.json")).toThrow("--modules is not supported");
  expect(() => parse("--modules=/etc/secret.json")).not.toThrow("secret");
});

test("the password in --zk is neither shown nor repeated in an error", () => {
  const { config } = parse("--zk=zk://user:se@cret@zk1/mesos");
  expect([config.zk?.credentials, config.flags.zk]).toEqual(["user:se@cret", "zk://zk1/mesos"]);
  for (const value of ["zk://user:secret@zk1", "user:secret@zk1/mesos"]) {
    expect(() => parse(`--zk=${value}`)).toThrow("--zk cannot be");
    expect(() => parse(`--zk=${value}`)).not.toThrow("secret");
  }
});

test.each([
  [["--offer_timeout=0secs"], "at least 1ms"],
  [["--agent_ping_timeout=999ms"], "from 1secs to 15mins"],
  [["--roles=a b"], "whitespace"],
  [["--weights=web=0"], "above zero"],
  [["--weights=web"], "pairs such as"],
  [["--roles=web", "--weights=batch=2"], "Add it to --roles"],
  [["--domain={}"], "expected a fault_domain"],
  [['--domain={"fault_domain":{"region":{"name":"r"}}}'], "zone"],
])("%j is refused: %s", (args, message) => {
  expect(() => parse(...args)).toThrow(message);
});

test("any arguments and variables give finite values or one line that names the cause", () => {
  const names = flagsOf(MASTER_FLAGS).flatMap(({ name, alias }) => (alias ? [name, alias] : [name]));
  const name = fc.oneof(
    {
      weight: 8,
      arbitrary: fc.constantFrom(...Object.values(MASTER_FLAGS.settings).map((entry) => entry.name)),
    },
    { weight: 1, arbitrary: fc.constantFrom(...names, "__proto__", "constructor") },
    { weight: 1, arbitrary: fc.string({ unit: "binary" }) },
  );
  const pieces = '0|1|15|.|-|e9|secs|weeks|%|/|,|=|:|;|true|cpus|{|}|"|\n| |keep|9999999999'.split("|");
  const value = fc.oneof(
    { weight: 4, arbitrary: fc.string({ unit: fc.constantFrom(...pieces, "|"), maxLength: 4 }) },
    { weight: 1, arbitrary: fc.oneof(fc.string({ unit: "binary" }), fc.json()) },
  );
  // A leading slash would make --domain read this machine's files.
  const inline = value.filter((text) => !text.trim().startsWith("/"));
  const argument = fc.oneof(
    { weight: 6, arbitrary: fc.tuple(name, inline).map(([key, text]) => `--${key}=${text}`) },
    {
      weight: 1,
      arbitrary: fc.oneof(
        name.map((key) => `--${key}`),
        name.map((key) => `--no-${key}`),
        inline,
      ),
    },
  );
  const env = fc.dictionary(
    name.map((key) => `MESOS_${key.toUpperCase()}`),
    inline,
    { maxKeys: 1 },
  );

  const outcomes = { accepted: 0, refused: 0 };
  const check = (args: string[], variables: Record<string, string>) => {
    let values: unknown[];
    try {
      values = Object.values(parseMasterFlags(["--work_dir=/w", ...args], variables).config);
    } catch (error) {
      expect(error).toBeInstanceOf(FatalError);
      expect(String(error)).toMatch(/^[^\n]*(--|MESOS_)[^\n]*$/);
      expect((error as Error).cause ?? {}).not.toBeInstanceOf(TypeError);
      outcomes.refused++;
      return;
    }
    expect(values.filter((item) => typeof item === "number" && !(item >= 0 && item < Infinity))).toEqual([]);
    outcomes.accepted++;
  };
  fc.assert(fc.property(fc.array(argument, { maxLength: 2 }), env, check), { seed: 5050, numRuns: 5000 });
  expect(Math.min(outcomes.accepted, outcomes.refused)).toBeGreaterThan(500);
});
