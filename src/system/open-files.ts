interface Report {
  readonly userLimits?: { readonly open_files?: { readonly soft: number | "unlimited" } };
}

/** Ask before any socket is open: the report looks up the name of each one's peer. */
export function openFileLimit(): number {
  const limit = (process.report.getReport() as Report).userLimits?.open_files?.soft;
  return typeof limit === "number" ? limit : Number.POSITIVE_INFINITY;
}
