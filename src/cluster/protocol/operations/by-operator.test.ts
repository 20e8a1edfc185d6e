import { describe, expect, it } from "vitest";
import { reservedFor, scalar, sharedVolume } from "../../../resources/testing/builders.js";
import type { Offer_Operation, Resource } from "../../../wire/generated/mesos.js";
import { command } from "../../testing/maintenance.js";
import { OPERATOR_OF_DB, RESERVE, RESERVED_CPU } from "../../testing/operations.js";
import { idle, POD_RESOURCES, running, type Scene } from "../../testing/scenes.js";

const operate = ({ world, agent }: Scene, operation: Offer_Operation, principal?: string) =>
  command(world, { type: "operate", agentId: agent.id, operation, principal });
const reserve = (resource: Resource): Offer_Operation => ({
  type: "RESERVE",
  reserve: { resources: [reservedFor("db", resource)] },
});
const totalOf = ({ world, agent }: Scene) => world.state.agents.get(agent.id)?.total;

describe("an operator's operation", () => {
  it("rescinds only the one offer that has what it needs", () => {
    const scene = running({ cpus: 3 });
    const { agent, app } = scene;
    agent.update(app, "t1", "TASK_FINISHED");
    const [small, large] = app.offers;

    expect(operate(scene, reserve(scalar("cpus", 2)))).toEqual({ status: "accepted" });

    expect(app.offers).toContain(small);
    expect(app.offers).not.toContain(large);
    expect([app.offeredCpus, agent.heard("apply")]).toEqual([2, ["apply RESERVE"]]);
  });

  it("rescinds nothing when it asks for what is in use", () => {
    const scene = running();
    const offers = [...scene.app.offers];
    expect(operate(scene, reserve(scalar("cpus", 4))).status).toBe("conflict");
    expect([scene.app.offers, scene.agent.heard()]).toEqual([offers, []]);
  });

  it("moves a reservation to another role in one step", () => {
    const scene = idle();
    operate(scene, RESERVE);
    const resources = [reservedFor("web", scalar("cpus", 1))];
    operate(scene, { type: "RESERVE", reserve: { source: [RESERVED_CPU], resources } });
    expect([...(totalOf(scene)?.reservations().keys() ?? [])]).toEqual(["web"]);
  });

  it("destroys a shared volume that is on offer", () => {
    const scene = idle({
      resources: POD_RESOURCES,
      info: { ...OPERATOR_OF_DB, capabilities: [{ type: "SHARED_RESOURCES" }] },
    });
    const volumes = [sharedVolume("s", 8)];
    const isOffered = () => scene.app.offers.some(({ resources }) => resources?.some(({ shared }) => shared));
    operate(scene, reserve(scalar("disk", 8)));
    operate(scene, { type: "CREATE", create: { volumes } });
    expect(isOffered()).toBe(true);
    expect(operate(scene, { type: "DESTROY", destroy: { volumes } }).status).toBe("accepted");
    expect(isOffered()).toBe(false);
  });

  it("must name its caller as the reservation's principal", () => {
    expect(operate(idle(), RESERVE, "someone").status).toBe("invalid");
  });

  it("is refused while the agent is out of touch, or its resources are in doubt", () => {
    const scene = idle();
    operate(scene, RESERVE);
    scene.agent.breakLink();
    expect(operate(scene, RESERVE)).toEqual({
      status: "conflict",
      message: expect.stringContaining("DISCONNECTED"),
    });
    scene.agent.reregister();
    expect(operate(scene, RESERVE)).toEqual({
      status: "conflict",
      message: expect.stringContaining("confirm"),
    });
    expect(scene.agent.operations).toHaveLength(1);
  });
});
