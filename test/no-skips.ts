import type { Reporter, TestModule } from "vitest/node";

/** Fails a run that skipped a test, so that a program or a file that went missing cannot pass for success. */
export const noSkips: Reporter = {
  onTestRunEnd(modules: readonly TestModule[]) {
    const skipped = modules.flatMap(({ children }) => [...children.allTests("skipped")]);
    if (skipped.length === 0) return;
    const names = skipped.map(({ module, fullName }) => `  ${module.relativeModuleId} > ${fullName}`);
    console.error(
      ["With CI set, no test may be skipped. See docs/development.md for what these need:", ...names].join("\n"),
    );
    process.exitCode = 1;
  },
};
