import { describe, expect, it } from "vitest";
import { parseFlags } from "../flags/parse.js";
import { AGENT_FLAGS } from "./flags.js";

const parse = (...args: string[]) =>
  parseFlags(AGENT_FLAGS, args, { MESOS_MASTER: "m:1", MESOS_WORK_DIR: "/w" });

describe("the agent's flags", () => {
  it("take a master as an address or as a pid", () => {
    expect(parse("--master=leader.example:5050").config.master).toEqual({
      host: "leader.example",
      port: 5050,
    });
    expect(parse("--master=master@10.0.0.1:5050").config.master).toEqual({ host: "10.0.0.1", port: 5050 });
  });

  it("accept what has no meaning here with a notice, and what asks for nothing without one", () => {
    const { notices } = parse(
      "--containerizers=mesos",
      "--no-systemd_enable_support",
      "--isolation=posix/cpu,posix/mem",
    );
    expect(notices.map((notice) => notice.split(" ")[0])).toEqual([
      "--containerizers",
      "--no-systemd_enable_support",
    ]);
  });

  it.each([
    ["--master=zk://a:2181", "expected a path after the servers"],
    ["--master=leader", "expected host:port"],
    ["--resources=cpus", "--resources cannot be"],
    ["--default_role=a b", "--default_role cannot be"],
    ['--executor_environment_variables={"A":1}', "an object of strings"],
    ["--isolation=cgroups/mem", "does not isolate tasks"],
    ["--http_credentials=/etc/secret", "no authentication"],
    ["--authenticate_http_readonly", "no authentication"],
    ["--modules={}", "no modules"],
  ])("refuse %s", (argument, message) => {
    expect(() => parse(argument)).toThrow(message);
  });
});
