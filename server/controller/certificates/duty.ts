import { Gauge } from "prom-client";
import { MINUTE, SECOND } from "../../support/time.ts";
import type { ControllerContext, Duty } from "../duty.ts";
import { CONFIGURATION_CHANGES, reconcile, SECRET_CHANGES } from "../reconcile.ts";
import { issueAuthority, issueLeaf } from "./issue.ts";
import { createObserver } from "./observe.ts";
import { nextStep, type Situation, type Write } from "./plan.ts";
import { certificatesIn, ROTATE_ANNOTATION, ROTATION_ANNOTATION, writeSecret } from "./secrets.ts";
import { expiryOf } from "./x509.ts";

/** Timers are monotonic and expiry is not, so a long wait is checked against the wall clock this often. */
const LONGEST_WAIT = MINUTE;

/** Keeps a CA and a leaf in their Secrets. Registration carries the CA's bundle on to the API server. */
export function certificatesDuty(context: ControllerContext): Duty {
  const { client, config, log, registry } = context;
  const expiry = new Gauge({
    name: "gatehouse_certificate_expiry_timestamp_seconds",
    help: "When the stored certificate expires. Only the leader reports it.",
    labelNames: ["certificate"],
    registers: [registry],
  });

  function report(situation: Situation): void {
    const [leaf] = certificatesIn(situation.leaf, "tls.crt");
    const [ca] = certificatesIn(situation.ca, "ca.crt");
    expiry.reset();
    if (leaf) expiry.set({ certificate: "leaf" }, expiryOf(leaf) / SECOND);
    if (ca) expiry.set({ certificate: "ca" }, expiryOf(ca) / SECOND);
  }

  return async (signal) => {
    const observe = createObserver(client, config.certificates);
    let awaiting: string | undefined;
    const pass = async () => {
      const situation = await observe(signal);
      report(situation);
      const step = nextStep(situation, config.certificates);
      if (step.action !== "wait") {
        await write(step, situation, context, signal);
        return 0;
      }
      if (step.awaiting && step.awaiting !== awaiting) log.info(`waiting for ${step.awaiting}`);
      awaiting = step.awaiting;
      return Math.min(step.ms, LONGEST_WAIT);
    };
    await reconcile(context, [...SECRET_CHANGES, ...CONFIGURATION_CHANGES], pass, signal);
    expiry.reset();
  };
}

async function write(
  step: Write,
  situation: Situation,
  context: ControllerContext,
  signal: AbortSignal,
): Promise<void> {
  const { client, config, log } = context;
  switch (step.action) {
    case "issue-ca": {
      const pair = await issueAuthority(situation.now, config.certificates.caLifetime);
      const rotation = step.keep.length > 0 ? "trusting" : undefined;
      const annotations = { [ROTATE_ANNOTATION]: undefined, [ROTATION_ANNOTATION]: rotation };
      await writeSecret(
        client,
        situation,
        "ca",
        { pair, bundle: [pair.certificate, ...step.keep], annotations },
        signal,
      );
      return log.info({ reason: step.reason, expires: pair.certificate.validTo, rotation }, "issued a CA");
    }
    case "issue-leaf": {
      const pair = await issueLeaf(step.authority, situation.now, config.certificates.leafLifetime);
      const annotations = { [ROTATE_ANNOTATION]: undefined };
      await writeSecret(client, situation, "leaf", { pair, bundle: step.bundle, annotations }, signal);
      return log.info({ reason: step.reason, expires: pair.certificate.validTo }, "issued a leaf");
    }
    case "store-bundle": {
      const annotations = { [ROTATION_ANNOTATION]: step.rotation };
      await writeSecret(client, situation, "ca", { bundle: step.bundle, annotations }, signal);
      return log.info({ authorities: step.bundle.length, rotation: step.rotation }, "stored the trusted CAs");
    }
    case "copy-bundle":
      return writeSecret(client, situation, "leaf", { bundle: step.bundle }, signal);
  }
}
