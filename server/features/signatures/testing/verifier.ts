import { onTestFinished } from "vitest";
import { parseConfig } from "../../../../test/config.ts";
import type { ConfigInput } from "../../../config/schema.ts";
import type { RawObject } from "../../../kube/object.ts";
import { stateOf } from "../../../rules/state.ts";
import type { Caller } from "../images.ts";
import { Memory } from "../record/memory.ts";
import type { Resolve } from "../registry/addresses.ts";
import { Verifier } from "../verifier.ts";

const noDns: Resolve = (hostname) => Promise.reject(new Error(`the test has no address for ${hostname}`));

/** A verifier on a clock of its own, in a cluster that holds these objects. */
export function verifierWith(signatures: ConfigInput["signatures"] = {}, objects: RawObject[] = [], resolve = noDns) {
  const config = parseConfig({ signatures });
  const clock = { now: Date.now() };
  const memory = new Memory(config.signatures.verifiedFor, () => clock.now);
  const verifier = new Verifier(
    { config, resolve, get: (kind, ref) => stateOf(objects).get(kind, ref.name, ref.namespace) },
    memory,
  );
  onTestFinished(() => verifier.close());
  const warnings: string[] = [];
  const reader = (caller: Partial<Caller> = {}) =>
    verifier.readerFor({ namespace: "shop", request: {}, warn: (text) => warnings.push(text), ...caller } as Caller);
  return { verifier, memory, clock, reader, warnings };
}
