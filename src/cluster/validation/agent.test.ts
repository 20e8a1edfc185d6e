import type { AgentInfo, Resource } from "../../wire/generated/mesos.js";
import { type DomainPolicy, validateAgent } from "./agent.js";
import { type Row, scalar, testRules, volume } from "./testing/fixtures.js";

const INFO: AgentInfo = { hostname: "node1", resources: [scalar("disk", 100)] };
const POLICY: DomainPolicy = { masterDomain: undefined, requireDomain: false };
const domain = { fault_domain: { region: { name: "east" }, zone: { name: "a" } } };

const agent =
  (info: Partial<AgentInfo>, policy: Partial<DomainPolicy> = {}) =>
  () =>
    validateAgent({ ...INFO, ...info }, "1.12.0", undefined, { ...POLICY, ...policy });
const version = (text: string | undefined) => () => validateAgent(INFO, text, undefined, POLICY);
const checkpointed =
  (...resources: Resource[]) =>
  () =>
    validateAgent(INFO, "1.12.0", resources, POLICY);

testRules([
  ["a new agent", agent({})],
  ["a returning agent", agent({ id: { value: "a1" } })],
  ["a bad id", agent({ id: { value: "" } }), "'agent_info.id' must not be empty"],
  ["bad resources", agent({ resources: [scalar("cpus", -1)] }), `--resources: Resource "cpus" is invalid`],
  ["a checkpointed volume", checkpointed(volume("v"))],
  ["a bad checkpointed resource", checkpointed(scalar("cpus", -1)), "In 'checkpointed_resources'"],
  [
    "more checkpointed than there is",
    checkpointed(volume("v"), volume("w")),
    "'checkpointed_resources' do not fit",
  ],
  ...["1", "1.0.0", "1.0.0+build-7", "1.0.1-rc1", "1.12.0-dev.2+abc", "10.0"].map(
    (text): Row => [`version ${text}`, version(text)],
  ),
  ...["0.28.2", "1.0.0-rc1"].map(
    (text): Row => [`version ${text}`, version(text), "upgrade it to 1.0.0 or later"],
  ),
  ...[undefined, "v1.2.3", "1.2.3.4", "1.2.3-", "1.2.3-a..b"].map(
    (text): Row => [`version ${text}`, version(text), "'version' must look like 1.12.0"],
  ),
  ["a domain", agent({ domain }, { masterDomain: domain, requireDomain: true })],
  ["no domain under a master with one", agent({}, { masterDomain: domain })],
  ["a domain under a master with none", agent({ domain }), "the master needs a --domain too"],
  [
    "no domain where one is required",
    agent({}, { masterDomain: domain, requireDomain: true }),
    "start the agent with a --domain",
  ],
]);
