import { expect, it } from "vitest";
import type { ACLs } from "../../wire/generated/acls.js";
import { command } from "../testing/maintenance.js";
import { inRoles, running } from "../testing/scenes.js";

const NONE = { type: "NONE" } as const;

it("does not give a hidden quota as the reason for a lack of offers", () => {
  const scene = running(inRoles(["web"]));
  const limits = new Map([
    ["cpus", { value: 1 }],
    ["mem", { value: 0 }],
  ]);
  command(scene.world, { type: "updateQuota", configs: [{ role: "web", limits }], force: true });
  const findings = (acls: ACLs) =>
    scene.world
      .snapshot(acls)
      .findings(scene.app.id, "web", [scene.agent.id])
      .map(([, finding]) => finding);

  expect(findings({})).toEqual([{ reason: "quota-limit", roles: ["web"] }]);
  expect(findings({ get_quotas: [{ principals: NONE, roles: NONE }] })).toEqual([{ reason: "hidden" }]);
});

it("counts no hidden task among those that a held drain would stop", () => {
  const scene = running();
  const { world, agent } = scene;
  command(world, { type: "drainAgent", agentId: agent.id, config: {} });
  world.restart({ backup: world.backUp() });
  agent.reregister();
  const rows = (acls: ACLs) => world.snapshot(acls).heldOrders();

  expect(rows({})).toMatchObject([{ kind: "drain", tasks: 1 }]);
  expect(rows({ view_tasks: [{ principals: NONE, users: NONE }] })).toMatchObject([
    { kind: "drain", tasks: 0 },
  ]);
});
