import { Gauge } from "prom-client";
import { expiryOf } from "../../certificates/x509.ts";
import { MINUTE, SECOND } from "../../support/time.ts";
import type { ControllerContext, Duty } from "../duty.ts";
import { configurationChanges, reconcile, secretChanges } from "../reconcile.ts";
import { issueAuthority, issueLeaf } from "./issue.ts";
import { createObserver } from "./observe.ts";
import { nextStep, type ObservedState, type Write } from "./plan.ts";
import { certificatesIn, ROTATE_ANNOTATION, ROTATION_ANNOTATION, writeSecret } from "./secrets.ts";

/** Timers are monotonic and expiry is not, so a long wait is checked against the wall clock this often. */
const LONGEST_WAIT = MINUTE;

/** Keeps a CA and a leaf in their Secrets. Registration carries the CA's bundle on to the API server. */
export function certificatesDuty(context: ControllerContext): Duty {
  const { client, config, installation, log, registry } = context;
  const expiry = new Gauge({
    name: "gatehouse_certificate_expiry_timestamp_seconds",
    help: "When the stored certificate expires. Only the leader reports it.",
    labelNames: ["certificate"],
    registers: [registry],
  });

  function report(observed: ObservedState): void {
    const [leaf] = certificatesIn(observed.leaf, "tls.crt");
    const [ca] = certificatesIn(observed.ca, "ca.crt");
    expiry.reset();
    if (leaf) expiry.set({ certificate: "leaf" }, expiryOf(leaf) / SECOND);
    if (ca) expiry.set({ certificate: "ca" }, expiryOf(ca) / SECOND);
  }

  return async (signal) => {
    const observe = createObserver(client, installation, config.certificates);
    let awaiting: string | undefined;
    const pass = async () => {
      const observed = await observe(signal);
      report(observed);
      const step = nextStep(observed, config.certificates);
      if (step.action !== "wait") {
        await write(step, observed, context, signal);
        return 0;
      }
      if (step.awaiting && step.awaiting !== awaiting) log.info(`waiting for ${step.awaiting}`);
      awaiting = step.awaiting;
      return Math.min(step.ms, LONGEST_WAIT);
    };
    await reconcile(context, [...secretChanges(installation), ...configurationChanges(installation)], pass, signal);
    expiry.reset();
  };
}

async function write(
  step: Write,
  observed: ObservedState,
  context: ControllerContext,
  signal: AbortSignal,
): Promise<void> {
  const { client, config, log } = context;
  switch (step.action) {
    case "issue-ca": {
      const pair = await issueAuthority(observed.now, config.certificates.caLifetime);
      const rotation = step.keep.length > 0 ? "trusting" : undefined;
      const annotations = { [ROTATE_ANNOTATION]: undefined, [ROTATION_ANNOTATION]: rotation };
      await writeSecret(
        client,
        observed,
        "ca",
        { pair, bundle: [pair.certificate, ...step.keep], annotations },
        signal,
      );
      return log.info({ reason: step.reason, expires: pair.certificate.validTo, rotation }, "issued a CA");
    }
    case "issue-leaf": {
      const pair = await issueLeaf(
        step.authority,
        context.installation.serverName,
        observed.now,
        config.certificates.leafLifetime,
      );
      const annotations = { [ROTATE_ANNOTATION]: undefined };
      await writeSecret(client, observed, "leaf", { pair, bundle: step.bundle, annotations }, signal);
      return log.info({ reason: step.reason, expires: pair.certificate.validTo }, "issued a leaf");
    }
    case "store-bundle": {
      const annotations = { [ROTATION_ANNOTATION]: step.rotation };
      await writeSecret(client, observed, "ca", { bundle: step.bundle, annotations }, signal);
      return log.info({ authorities: step.bundle.length, rotation: step.rotation }, "stored the trusted CAs");
    }
    case "copy-bundle":
      return writeSecret(client, observed, "leaf", { bundle: step.bundle }, signal);
  }
}
