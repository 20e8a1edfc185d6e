import { expect, it } from "vitest";
import { Uplinks } from "./uplinks.js";

const PID = "slave(1)@127.0.0.1:5051";
const connection = (id) => ({ id, senders: new Set([PID]), close() {} });

it.each([
  { minutes: 19, isOld: true },
  { minutes: 20, isOld: false },
])(
  "takes an earlier connection for old, $minutes minutes after the agent's last closed: $isOld",
  ({ minutes, isOld }) => {
    const uplinks = new Uplinks();
    const newest = connection(2);
    uplinks.heard({ from: PID, connection: newest }, true);
    uplinks.closed(newest, 0);
    uplinks.closed({ id: 3, senders: new Set() }, minutes * 60_000);
    expect(uplinks.cutOffIfOld(PID, connection(1))).toBe(isOld);
  },
);
