/** Everything about a task follows from its serial number, so the peers keep next to nothing in the heap. */
import { amended } from "../../dist/resources/amended.js";
import type {
  AgentID,
  FrameworkID,
  Resource,
  TaskID,
  TaskInfo,
  TaskState,
  TaskStatus,
  Task as WireTask,
} from "../../dist/wire/generated/mesos.js";

export const TASKS_PER_AGENT = 20;
export const TASK_CPUS = 1;
export const TASK_MEM = 128;

export const scalar = (name: string, value: number): Resource => ({
  name,
  type: "SCALAR",
  scalar: { value },
});

const taskIdOf = (serial: number): TaskID => ({ value: `task-${serial}` });

export const serialOf = ({ value }: TaskID): number => Number(value.slice("task-".length));

export function uuidOf(serial: number, variant = 0): Uint8Array {
  const bytes = Buffer.from("00000000000040008000000000000000", "hex");
  bytes.writeUInt32BE(serial);
  bytes.writeUInt8(variant, 15);
  return bytes;
}

function resourcesIn(role: string): Resource[] {
  const asked = [scalar("cpus", TASK_CPUS), scalar("mem", TASK_MEM)];
  return asked.map((resource) => amended(resource, { allocation_info: { role } }));
}

export function taskInfo(serial: number, agent_id: AgentID, role: string): TaskInfo {
  const task_id = taskIdOf(serial);
  const command = { value: "sleep 1000" };
  return { name: task_id.value, task_id, agent_id, resources: resourcesIn(role), command };
}

/** With what a stock agent's command executor puts in it. */
export function taskStatus(serial: number, agent_id: AgentID, state: TaskState): TaskStatus {
  const task_id = taskIdOf(serial);
  return {
    task_id,
    state,
    agent_id,
    timestamp: 1_700_000_000.5 + serial,
    executor_id: task_id,
    source: "SOURCE_EXECUTOR",
    uuid: uuidOf(serial, state === "TASK_RUNNING" ? 1 : 2),
    container_status: {
      container_id: { value: String(serial).padStart(36, "0") },
      network_infos: [{ ip_addresses: [{ protocol: "IPv4", ip_address: "10.0.0.1" }] }],
      executor_pid: 1000 + (serial % 30_000),
    },
  };
}

/** As an agent's inventory lists it. */
export function runningTask(
  serial: number,
  agent_id: AgentID,
  framework_id: FrameworkID,
  role: string,
): WireTask {
  const status = taskStatus(serial, agent_id, "TASK_RUNNING");
  const { task_id, state, uuid } = status;
  return {
    name: task_id.value,
    task_id,
    framework_id,
    agent_id,
    state,
    resources: resourcesIn(role),
    statuses: [status],
    status_update_state: state,
    status_update_uuid: uuid,
  };
}
