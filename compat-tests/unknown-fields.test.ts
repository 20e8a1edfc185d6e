import protobuf from "protobufjs";
import { expect } from "vitest";
import { RunTaskMessage } from "../src/wire/generated/internal.js";
import { test } from "./support/fixture.js";
import { PROTOBUF_TYPE, send } from "./support/http.js";
import { SCHEDULER_PATH } from "./support/scheduler.js";
import { waitFor } from "./support/wait.js";

/** The messages of a Mesos newer than the master: fields from 900 up are ones it has never heard of. */
const { root } = protobuf.parse(
  `syntax = "proto2";
  message Id { required string value = 1; }
  message Scalar { required double value = 1; }
  message Resource { required string name = 1; required int32 type = 2; optional Scalar scalar = 3; }
  message Command { optional string value = 3; optional fixed32 checksum = 900; }
  message Task {
    required string name = 1; required Id task_id = 2; required Id agent_id = 3;
    repeated Resource resources = 4; optional Command command = 7;
    optional Id placement = 900; repeated uint32 weights = 901; optional double share = 902;
  }
  message Launch { repeated Task task_infos = 1; }
  message Operation { optional int32 type = 1; optional Launch launch = 2; }
  message Accept { repeated Id offer_ids = 1; repeated Operation operations = 2; }
  message Call { optional Id framework_id = 1; optional int32 type = 2; optional Accept accept = 4; }
  message RunTask { required Task task = 4; }`,
  { keepCase: true },
);

const [SCALAR, LAUNCH, ACCEPT] = [0, 1, 3];

test("a task reaches the agent with the protobuf fields that the master does not know", async ({
  cluster,
}) => {
  const master = await cluster.startMaster();
  const agent = await cluster.startStockAgent();
  const scheduler = await cluster.subscribe();
  const offer = await scheduler.nextOffer();
  const task = {
    name: "newer",
    task_id: { value: "newer" },
    agent_id: offer.agent_id,
    resources: [{ name: "cpus", type: SCALAR, scalar: { value: 1 } }],
    command: { value: "true", checksum: 0xfeedbeef },
    placement: { value: "near the database" },
    weights: [3, 1, 2],
    share: 0.25,
  };
  const accept = { offer_ids: [offer.id], operations: [{ type: LAUNCH, launch: { task_infos: [task] } }] };

  await send(master.port, {
    path: SCHEDULER_PATH,
    headers: { ...scheduler.headers, "Content-Type": PROTOBUF_TYPE },
    body: root.lookupType("Call").encode({ framework_id: offer.framework_id, type: ACCEPT, accept }).finish(),
  });

  const { body } = await waitFor("the launch", () =>
    agent.received.find(({ name }) => name === RunTaskMessage.name),
  );
  const RunTask = root.lookupType("RunTask");
  expect(RunTask.toObject(RunTask.decode(body))).toEqual({ task });
});
