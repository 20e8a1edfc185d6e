import type { ContainerInfo, Volume } from "../../wire/generated/mesos.js";
import { validateContainer } from "./container.js";
import { type Row, testRules } from "./testing/fixtures.js";

const container = (info: ContainerInfo) => () => validateContainer("container", info);
const mount = (more: Partial<Volume>) =>
  container({ type: "MESOS", volumes: [{ container_path: "d", mode: "RW", ...more }] });
const dockerWith = (key: string) => ({ image: "alpine", parameters: [{ key, value: "x" }] });
const SOURCES = ["DOCKER_VOLUME", "HOST_PATH", "SANDBOX_PATH", "SECRET", "CSI_VOLUME"] as const;

testRules([
  ["Docker", container({ type: "DOCKER", docker: dockerWith("label") })],
  ["Docker's settings in a Mesos container", container({ type: "MESOS", docker: dockerWith("name") })],
  ["Docker without its settings", container({ type: "DOCKER" }), "'container.docker' must be set"],
  ["a Docker name", container({ type: "DOCKER", docker: dockerWith("name") }), 'Leave "name" out'],
  ["a host path, even an empty one", mount({ host_path: "" })],
  ["a source", mount({ source: { type: "SECRET", secret: {} } })],
  ["a volume from nowhere", mount({}), "'container.volumes[0]' must have exactly one of"],
  ["a volume from two places", mount({ host_path: "/d", image: { type: "DOCKER" } }), "exactly one of"],
  ["a source with no type", mount({ source: {} }), "'container.volumes[0].source.type' must be one of"],
  ...SOURCES.map(
    (type): Row => [
      `a bare ${type} source`,
      mount({ source: { type } }),
      `source.${type.toLowerCase()}' must be set`,
    ],
  ),
  [
    "an unprovisioned CSI volume",
    mount({ source: { type: "CSI_VOLUME", csi_volume: { plugin_name: "p" } } }),
    "static_provisioning' must be set",
  ],
]);
