interface Report {
  readonly userLimits?: { readonly open_files?: { readonly soft: number | "unlimited" } };
}

/** Ask before any socket is open: the report looks up the name of each one's peer. */
export function openFileLimit(): number {
  const limit = (process.report.getReport() as Report).userLimits?.open_files?.soft;
  return typeof limit === "number" ? limit : Number.POSITIVE_INFINITY;
}

/** Of a master's, those for the registry, ZooKeeper, the log, and requests to agents' HTTP APIs. */
export const RESERVED_FILES = 256;
