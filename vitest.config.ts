import { configDefaults, defineConfig } from "vitest/config";
import { noSkips } from "./test/no-skips.ts";

const FOLDERS = "{server,overlays,charts,examples/rules,test}";
const API_TESTS = `${FOLDERS}/**/*.api.test.ts`;

const timeouts = {
  // Ceilings for a busy machine. No test asserts on how long anything took.
  testTimeout: 120_000,
  hookTimeout: 180_000,
  expect: { poll: { timeout: 60_000, interval: 50 } },
};

export default defineConfig({
  test: {
    globalSetup: "test/programs/install.ts",
    reporters: process.env.CI ? ["default", noSkips] : ["default"],
    // Files that start an API server spend most of their time waiting, so two run side by side even on two cores.
    maxWorkers: 2,
    projects: [
      {
        test: {
          ...timeouts,
          name: "unit",
          include: [`${FOLDERS}/**/*.test.ts`],
          exclude: [...configDefaults.exclude, API_TESTS],
          // Files share a process, so each module is loaded once. A test must put back any global that it changes.
          isolate: false,
          unstubEnvs: true,
          // These tests reach no other host. With extra CAs, each process that they start would first parse every root.
          env: { NODE_EXTRA_CA_CERTS: "" },
        },
      },
      { test: { ...timeouts, name: "api", include: [API_TESTS] } },
    ],
  },
});
