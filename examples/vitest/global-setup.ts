import { waitForAdmission } from "gatehouse";

/** No test starts until every webhook in KUBECONFIG's cluster answers. Otherwise Vitest prints the gate's report. */
export async function setup(): Promise<void> {
  await waitForAdmission({ all: true, timeout: 120_000 });
}
