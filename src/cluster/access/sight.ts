import { reservationsOf } from "../../resources/format.js";
import { Quantities } from "../../resources/quantities.js";
import type { ACLs } from "../../wire/generated/acls.js";
import type {
  ExecutorInfo,
  FrameworkInfo,
  Offer_Operation,
  Resource,
  Task,
} from "../../wire/generated/mesos.js";
import type { RoleView } from "../allocator/types.js";
import { type HeldOrder, heldWorkOf } from "../model/held-orders.js";
import type { Work } from "../model/records.js";
import { resourcesNamedBy } from "../validation/prepare.js";
import { type Action, allows, objectsNamedIn } from "./acls.js";

/** What one principal may see. */
export class Sight {
  constructor(
    private readonly acls: ACLs | undefined,
    private readonly principal: string | undefined,
  ) {}

  /** Without ACLs nothing need be looked at, which matters for the largest reads. */
  get isComplete(): boolean {
    return this.acls === undefined;
  }

  may(action: Action, object?: string): boolean {
    return allows(this.acls, this.principal, { action, object });
  }

  /** Whether there is anything, be it in the cluster or not, that this list refuses. */
  isRefusedAny(action: Action): boolean {
    return [undefined, ...objectsNamedIn(this.acls, action)].some((object) => !this.may(action, object));
  }

  framework({ user }: FrameworkInfo): boolean {
    return this.may("view_frameworks", user);
  }

  task({ user }: Pick<Task, "user">, framework: FrameworkInfo): boolean {
    return this.may("view_tasks", user ?? framework.user);
  }

  executor({ command }: ExecutorInfo, framework: FrameworkInfo): boolean {
    return this.may("view_executors", command?.user ?? framework.user);
  }

  /** A task or an executor, with its framework. */
  readonly work = (work: Work): boolean => {
    const { info } = work.tenancy.framework;
    if (!this.framework(info)) return false;
    return work.kind === "task" ? this.task(work.description, info) : this.executor(work.info, info);
  };

  /** Held kills are decided together, so they are seen only together. */
  heldOrder(order: HeldOrder): boolean {
    if (order.kind === "kill") return heldWorkOf(order.tenancy).every(this.work);
    if (order.kind === "teardown") return this.framework(order.framework.info);
    return order.kind !== "down" || this.may("get_maintenance_statuses");
  }

  role(role: string): boolean {
    return this.may("view_roles", role);
  }

  quota(role: string): boolean {
    return this.may("get_quotas", role);
  }

  /** A role whose quota is hidden seems to have none. */
  roles(all: readonly RoleView[]): RoleView[] {
    const quota = { guarantees: Quantities.EMPTY, limits: Quantities.EMPTY };
    return all
      .filter(({ name }) => this.role(name))
      .map((role) => (this.quota(role.name) ? role : { ...role, quota }));
  }

  /** A resource is seen only with every role that it is reserved for or allocated to. */
  readonly resource = (resource: Resource): boolean =>
    [...reservationsOf(resource), resource.allocation_info ?? {}].every(
      ({ role }) => role === undefined || this.role(role),
    );

  /** Mesos goes only by what it consumes, and so shows the role that a RESERVE is for. */
  operation(operation: Offer_Operation): boolean {
    return this.isComplete || resourcesNamedBy(operation).every(this.resource);
  }
}
