import { once } from "node:events";
import { connect } from "node:net";
import { pino } from "pino";
import { describe, expect, onTestFinished, test } from "vitest";
import * as internal from "../../wire/generated/internal.js";
import { answerChallenge } from "../../wire/libprocess/cram-md5.js";
import { decode, encode } from "../../wire/protobuf.js";
import { HOST, startServer } from "../../wire/testing/sockets.js";
import { parseMasterFlags } from "../flags.js";
import { Peers } from "../peers.js";
import { MAX_SESSIONS_PER_SOURCE } from "./authenticator.js";

const ELSEWHERE = "127.0.0.2";
const FRAMEWORK = { framework_id: { value: "f" } };
const REGISTER = [internal.RegisterSlaveMessage, { slave: { hostname: "a" } }];
const PONG = [internal.PongSlaveMessage, {}];
const SUBSCRIBE = [internal.RegisterFrameworkMessage, { framework: { user: "u", name: "n" } }];
const REVIVE = [internal.ReviveOffersMessage, FRAMEWORK];
const TEARDOWN = [internal.UnregisterFrameworkMessage, FRAMEWORK];

/** The master's adapter with no core behind it. */
async function startMaster(settings = {}, isTrusted = true) {
  const inputs = [];
  const logged = [];
  const credentials = [new Map([["ops", "right secret"]])];
  const config = { ...parseMasterFlags(["--work_dir=/unused"]).config, credentials, ...settings };
  const log = pino({}, { write: (line) => logged.push(line) });
  const peers = new Peers(
    `${HOST}:5050`,
    { post: (input) => inputs.push(input), read: async () => {} },
    log,
    {
      config,
      frameworkAt: () => ({}),
    },
  );
  onTestFinished(() => peers.close());
  let taken = 0;
  const { port } = await startServer({
    trusts: () => isTrusted,
    screen: (envelope) => {
      const screening = peers.screen(envelope);
      if (typeof screening === "object") taken++;
      return screening;
    },
    onMessage: (message) => {
      peers.receive(message);
      taken++;
    },
    onConnectionClosed: (connection) => peers.connectionClosed(connection),
  });
  let sent = 0;
  const open = (localAddress = HOST) => {
    const socket = connect({ host: HOST, port, localAddress })
      .resume()
      .on("error", () => {});
    const write = (from, [type, value], actor = "master") => {
      const body = encode(type, value);
      const head = `POST /${actor}/${type.name} HTTP/1.1\r\nLibprocess-From: ${from}\r\nContent-Length: ${body.length}`;
      socket.write(Buffer.concat([Buffer.from(`${head}\r\n\r\n`), body]));
      sent++;
    };
    /** Resolves once the master has dealt with it. */
    const send = async (...args) => {
      write(...args);
      await expect.poll(() => taken).toBe(sent);
    };
    return { socket, write, send };
  };
  const seen = () =>
    inputs.map(({ type, message, call, principal, from }) =>
      [message?.name ?? call?.type ?? type, principal ?? from?.principal].filter(Boolean).join(" as "),
    );
  return { peers, open, inputs, seen, log: () => logged.join("") };
}

async function startPeer(actor = "slave(1)") {
  const { address, messages, close } = await startServer();
  const pid = `${actor}@${address}`;
  const prover = `crammd5-authenticatee(1)@${address}`;
  let read = 0;
  const next = async () => {
    await expect.poll(() => messages.length).toBeGreaterThan(read);
    return messages[read++];
  };
  const nextName = async () => (await next()).name.replace(/^mesos.internal.|Message$/g, "");
  const begin = async (connection, forPid = pid) => {
    await connection.send(prover, [internal.AuthenticateMessage, { pid: forPid }]);
    const session = (await next()).from.split("@")[0];
    await connection.send(prover, [internal.AuthenticationStartMessage, { mechanism: "CRAM-MD5" }], session);
    const challenge = decode(internal.AuthenticationStepMessage, (await next()).body).data;
    return (principal = "ops", secret = "right secret") => {
      const data = answerChallenge(challenge, principal, secret);
      return connection.send(prover, [internal.AuthenticationStepMessage, { data }], session);
    };
  };
  const authenticate = async (connection, forPid = pid, ...credential) => {
    await (await begin(connection, forPid))(...credential);
    return nextName();
  };
  return { pid, prover, messages, close, nextName, begin, authenticate };
}

async function authenticatedAgent(settings = {}) {
  const master = await startMaster({ authenticateAgents: true, ...settings });
  const agent = await startPeer();
  const own = master.open();
  expect(await agent.authenticate(own)).toBe("AuthenticationCompleted");
  await own.send(agent.pid, REGISTER);
  return { master, agent, own };
}

describe("a peer outside --trusted_networks", () => {
  test("is heard once it has authenticated, and only as that pid and from that address", async () => {
    const master = await startMaster({}, false);
    const agent = await startPeer();
    const own = master.open();
    await own.send(agent.pid, REGISTER);
    expect(await agent.nextName()).toBe("PingSlave");
    expect(await agent.authenticate(own, agent.pid, "ops", "guess")).toBe("AuthenticationFailed");
    await own.send(agent.pid, REGISTER);
    expect(master.seen()).toEqual([]);

    expect(await agent.authenticate(own)).toBe("AuthenticationCompleted");
    await own.send(agent.pid, REGISTER);
    await own.send(agent.pid.replace("slave", "scheduler"), SUBSCRIBE);
    await master.open(ELSEWHERE).send(agent.pid, PONG);
    expect(master.seen()).toEqual(["register as ops"]);
  });

  test("is told why if it is a driver, but cannot have another address's driver aborted", async () => {
    const master = await startMaster({ credentials: undefined }, false);
    const driver = await startPeer("scheduler(1)");
    await master.open(ELSEWHERE).send(driver.pid, SUBSCRIBE);
    await master.open().send(driver.pid, SUBSCRIBE);
    expect(await driver.nextName()).toBe("FrameworkError");
    expect(decode(internal.FrameworkErrorMessage, driver.messages[0].body).message).toContain(
      `${HOST} is not in the master's --trusted_networks`,
    );
    expect(master.seen()).toEqual([]);
  });

  test("cannot pass a large body off as a step of authentication", async () => {
    const master = await startMaster({}, false);
    const { socket, write } = master.open();
    write((await startPeer()).prover, [internal.AuthenticationStepMessage, { data: Buffer.alloc(20_000) }]);
    expect(String((await once(socket, "data"))[0])).toMatch(/^HTTP.1.1 413/);
  });
});

describe("CRAM-MD5", () => {
  test("answers as RFC 2195's example does", () => {
    const challenge = Buffer.from("<1896.697170952@postoffice.reston.mci.net>");
    expect(String(answerChallenge(challenge, "tim", "tanstaaftanstaaf"))).toBe(
      "tim b913a602c7eda7a495b4e6e7334d3890",
    );
  });

  test.each([
    ["ops", "wrong secret"],
    ["right secret", ""],
  ])("refuses %j with %j, and logs neither", async (principal, secret) => {
    const master = await startMaster({ authenticateAgents: true });
    const agent = await startPeer();
    const own = master.open();
    expect(await agent.authenticate(own, agent.pid, principal, secret)).toBe("AuthenticationFailed");
    await own.send(agent.pid, REGISTER);
    expect(master.seen()).toEqual([]);
    expect(master.log()).not.toMatch(/(right|wrong) secret/);
  });

  test("holds a registration that overtakes its authentication", async () => {
    const master = await startMaster({ authenticateAgents: true });
    const agent = await startPeer();
    const own = master.open();
    const answer = await agent.begin(own);
    await own.send(agent.pid, REGISTER);
    await own.send(agent.pid, REGISTER);
    expect(master.seen()).toEqual([]);
    await answer();
    expect(master.seen()).toEqual(["register as ops"]);
  });

  test("gives up on a session that takes too long", async () => {
    const master = await startMaster({ authenticationTimeoutMs: 1 });
    const agent = await startPeer();
    const own = master.open();
    await own.send(agent.prover, [internal.AuthenticateMessage, { pid: agent.pid }]);
    await expect.poll(master.log).toMatch("timed out");
    await own.send(agent.pid, REGISTER);
    expect(master.seen()).toEqual(["register"]);
  });

  test("lets one source open only so many sessions, and others still get in", async () => {
    const master = await startMaster({ authenticationTimeoutMs: 600_000 });
    const [busy, agent] = [await startPeer(), await startPeer()];
    const flood = master.open(ELSEWHERE);
    for (let n = 0; n <= MAX_SESSIONS_PER_SOURCE; n++) {
      flood.write(busy.prover, [internal.AuthenticateMessage, { pid: `${n}${busy.pid}` }]);
    }
    expect(await agent.authenticate(master.open())).toBe("AuthenticationCompleted");
    expect(master.log().match(/too many/g)).toHaveLength(1);
  });

  test("takes the Go driver's proof from another port, and its calls from a pool", async () => {
    const master = await startMaster({ authenticateFrameworks: true });
    const [driver, helper] = [await startPeer("scheduler(1)"), await startPeer()];
    expect(await helper.authenticate(master.open(), driver.pid)).toBe("AuthenticationCompleted");
    await master.open().send(driver.pid, SUBSCRIBE);
    await master.open(ELSEWHERE).send(driver.pid, TEARDOWN);
    await master.open().send(driver.pid, REVIVE);
    expect(master.seen()).toEqual(["SUBSCRIBE as ops", "REVIVE as ops"]);
  });

  test("aborts a driver that has not authenticated to this master", async () => {
    const master = await startMaster({ authenticateFrameworks: true });
    const driver = await startPeer("scheduler(1)");
    await master.open().send(driver.pid, TEARDOWN);
    expect(await driver.nextName()).toBe("FrameworkError");
    expect(master.seen()).toEqual([]);
  });

  test("pings an agent that believes itself authenticated once, and then lets its timer run out", async () => {
    const master = await startMaster({ authenticateAgents: true });
    const agent = await startPeer();
    const own = master.open();
    const ping = () =>
      master.peers.send({ to: agent.pid, message: { name: "ping", body: { connected: false } } });
    for (const message of [REGISTER, PONG, REGISTER]) await own.send(agent.pid, message);
    ping();
    expect(await agent.nextName()).toBe("PingSlave");
    expect(await agent.authenticate(own)).toBe("AuthenticationCompleted");
    await own.send(agent.pid, REGISTER);
    ping();
    expect(await agent.nextName()).toBe("PingSlave");
  });
});

describe("an authenticated agent", () => {
  test.each([HOST, ELSEWHERE])("is not disturbed by another connection from %s", async (source) => {
    const { master, agent, own } = await authenticatedAgent({ agentPingTimeoutMs: 600_000 });
    const other = master.open(source);
    for (const message of [PONG, REGISTER]) await other.send(agent.pid, message);
    await other.send(agent.pid.replace("(1)", "(2)"), REGISTER);
    expect(await agent.authenticate(other, agent.pid, "ops", "guess")).toBe("AuthenticationFailed");
    expect(await (await startPeer()).authenticate(other, agent.pid)).toBe("AuthenticationFailed");
    await once(other.socket.end(), "close");
    await own.send(agent.pid, PONG);
    expect(master.seen()).toEqual(["register as ops", "pong as ops"]);
  });

  test("whose connection has fallen silent is asked to authenticate on its new one", async () => {
    const { master, agent } = await authenticatedAgent({ agentPingTimeoutMs: 0 });
    const next = master.open();
    await next.send(agent.pid, PONG);
    expect(await agent.nextName()).toBe("PingSlave");
    expect(await agent.authenticate(next)).toBe("AuthenticationCompleted");
    await next.send(agent.pid, REGISTER);
    expect(master.seen()).toEqual(["register as ops", "register as ops"]);
  });

  test("whose connection closes is still heard, but only from its address", async () => {
    const { master, agent, own } = await authenticatedAgent();
    own.socket.destroy();
    await expect.poll(() => master.inputs[1]).toMatchObject({ type: "connectionClosed" });
    await master.open(ELSEWHERE).send(agent.pid, REGISTER);
    await master.open().send(agent.pid, PONG);
    expect(master.seen().slice(2)).toEqual(["pong as ops"]);
  });

  test("does not leave its authentication to the next process at its address", async () => {
    const { master, agent, own } = await authenticatedAgent();
    own.socket.destroy();
    await agent.close();
    await expect
      .poll(() => master.seen().sort())
      .toEqual(["connectionClosed", "linkBroken", "register as ops"]);
    await master.open().send(agent.pid, REGISTER);
    expect(master.seen().filter((input) => input.startsWith("register"))).toHaveLength(1);
  });
});

describe("an agent that has not authenticated", () => {
  test("is heard only from the address that it registered from", async () => {
    const master = await startMaster();
    const { pid } = await startPeer();
    await master.open().send(pid, REGISTER);
    for (const message of [REGISTER, PONG]) await master.open(ELSEWHERE).send(pid, message);
    await master.open().send(pid, PONG);
    expect(master.seen()).toEqual(["register", "pong"]);
  });

  test("behind NAT may come from another address once its connection has closed", async () => {
    const master = await startMaster();
    const { pid } = await startPeer();
    const first = master.open(ELSEWHERE);
    await first.send(pid, REGISTER);
    await master.open("127.0.0.3").send(pid, PONG);
    first.socket.destroy();
    await expect.poll(master.seen).toEqual(["register", "connectionClosed"]);
    await master.open("127.0.0.3").send(pid, PONG);
    expect(master.seen().at(-1)).toBe("pong");
  });
});

test("a driver that overruns its capacity is aborted, and agents have no limit", async () => {
  const master = await startMaster({
    rateLimits: { byPrincipal: new Map(), others: { qps: 1e-9, capacity: 1 } },
  });
  const driver = await startPeer("scheduler(1)");
  const own = master.open();
  for (const message of [REVIVE, REVIVE, TEARDOWN]) await own.send(driver.pid, message);
  await own.send((await startPeer()).pid, REGISTER);
  expect(await driver.nextName()).toBe("FrameworkError");
  expect(master.seen()).toEqual(["REVIVE", "register"]);
});

test("authentication cannot be required without credentials", () => {
  expect(() => parseMasterFlags(["--work_dir=/unused", "--authenticate_slaves"])).toThrow(
    "needs --credentials",
  );
});
