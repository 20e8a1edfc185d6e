import { type Action, allows } from "../../cluster/access/acls.js";
import { reservationsOf } from "../../resources/format.js";
import type { ACLs } from "../../wire/generated/acls.js";
import type { ExecutorInfo, FrameworkInfo, Resource, Task } from "../../wire/generated/mesos.js";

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

  framework({ user }: FrameworkInfo): boolean {
    return this.may("view_frameworks", user);
  }

  task({ user }: Pick<Task, "user">, framework: FrameworkInfo): boolean {
    return this.may("view_tasks", user ?? framework.user);
  }

  executor({ command }: ExecutorInfo, framework: FrameworkInfo): boolean {
    return this.may("view_executors", command?.user ?? framework.user);
  }

  role(role: string): boolean {
    return this.may("view_roles", role);
  }

  /** A resource is seen only with every role that it is reserved for or allocated to. */
  readonly resource = (resource: Resource): boolean =>
    [...reservationsOf(resource), resource.allocation_info ?? {}].every(
      ({ role }) => role === undefined || this.role(role),
    );
}
