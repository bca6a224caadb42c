import { defineConfig } from "vitest/config";
import base from "../../vitest.config.ts";

const LANES = "test/slow/restore-faults.test.ts";
const { globalSetup, hookTimeout } = base.test;
const patient = { hookTimeout, testTimeout: 180_000, expect: { poll: { timeout: 60_000, interval: 25 } } };

export default defineConfig({
  test: {
    globalSetup,
    projects: [
      {
        test: {
          ...patient,
          name: "slow",
          include: ["test/slow/*.test.ts"],
          exclude: [LANES],
          maxWorkers: 2,
          maxConcurrency: 4,
        },
      },
      // Each of its tests runs over a hundred clusters, and would starve any other on two cores.
      { test: { ...patient, name: "lanes", include: [LANES], maxConcurrency: 1, sequence: { groupOrder: 1 } } },
    ],
  },
});
