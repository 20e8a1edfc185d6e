import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{src,scripts,simulation,compat-tests}/**/*.test.ts"],
    // Tests wait on conditions, so these limits only end a test that is truly stuck.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    expect: { poll: { timeout: 60_000, interval: 25 } },
    // Most of the time goes to waiting on child processes, so even a small machine runs several files.
    maxWorkers: 3,
    // Loading the source afresh for each file would cost more than most files' tests do.
    isolate: false,
    restoreMocks: true,
    // Tests start thousands of processes, and each would parse these certificates. Only npm needs them.
    env: { NODE_EXTRA_CA_CERTS: "", REGISTRY_CA_CERTS: process.env.NODE_EXTRA_CA_CERTS ?? "" },
  },
});
