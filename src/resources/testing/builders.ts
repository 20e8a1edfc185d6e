import type { Resource } from "../../wire/generated/mesos.js";
import { reservationsOf, withReservations } from "../format.js";
import { parseResources } from "../parse.js";
import { Resources } from "../resources.js";

/** From the text form: "cpus:1;mem(db):64". */
export const resourcesOf = (text: string): Resources => Resources.fromWire(parseResources(text));

export const scalar = (name: string, value: number): Resource => ({
  name,
  type: "SCALAR",
  scalar: { value },
});

export const ports = (...pairs: [number, number][]): Resource => ({
  name: "ports",
  type: "RANGES",
  ranges: { range: pairs.map(([begin, end]) => ({ begin, end })) },
});

/** Adds a dynamic reservation on top of any that the resource has. */
export const reservedFor = (role: string, resource: Resource): Resource =>
  withReservations(resource, [...reservationsOf(resource), { type: "DYNAMIC", role, principal: "ops" }]);

export const volume = (id: string, sizeMb: number, role = "db"): Resource => ({
  ...reservedFor(role, scalar("disk", sizeMb)),
  disk: { persistence: { id }, volume: { container_path: "data", mode: "RW" } },
});

export const sharedVolume = (id: string, sizeMb: number, role = "db"): Resource => ({
  ...volume(id, sizeMb, role),
  shared: {},
});

export const mountDisk = (root: string, sizeMb: number): Resource => ({
  ...scalar("disk", sizeMb),
  disk: { source: { type: "MOUNT", mount: { root } } },
});

export const revocable = (resource: Resource): Resource => ({ ...resource, revocable: {} });
