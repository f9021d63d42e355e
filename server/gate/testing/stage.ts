import { expect } from "vitest";
import { MINUTE, pause } from "../../support/time.ts";
import { GateError, waitForAdmission, type GateOptions } from "../gate.ts";
import { failuresOf, rowsOf, type Report } from "../report.ts";

export function rule(resources: string, { group = "", operation = "CREATE" } = {}) {
  return { apiGroups: [group], apiVersions: ["*"], resources: [resources], operations: [operation] };
}

/** An item of `webhooks` that takes new ConfigMaps, unless the settings say otherwise. */
export function entry(clientConfig: object, settings: object = {}) {
  const name = "policy.example.test";
  return {
    name,
    clientConfig,
    rules: [rule("configmaps")],
    sideEffects: "None",
    admissionReviewVersions: ["v1"],
    ...settings,
  };
}

/** Each row's cells, as their results or, where they failed, their causes. */
export function gridOf(report: Report): string[][] {
  return rowsOf(report).map(({ cells }) => cells.map((cell) => (cell.result === "failed" ? cell.cause : cell.result)));
}

/** The report of a gate that is given no time to wait. */
export function gateOnce(options: GateOptions): Promise<Report> {
  return waitForAdmission({ ...options, timeout: 0 }).catch((error: unknown) => {
    if (error instanceof GateError) return error.report;
    throw error;
  });
}

/**
 * Runs the gate until its failures have just these causes, in order, since the API server takes a moment to see a
 * change. No run on the way may pass.
 */
export async function expectDiagnosis(options: GateOptions, ...causes: string[]): Promise<Report> {
  const deadline = performance.now() + MINUTE;
  for (;;) {
    const report = await gateOnce(options);
    expect(report, "the gate passed").toMatchObject({ passed: false });
    const found = [...new Set(failuresOf(report).map(({ cause }) => cause))];
    if (found.join() === causes.join()) return report;
    if (performance.now() > deadline) expect(found, new GateError(report).message).toEqual(causes);
    await pause(50);
  }
}
