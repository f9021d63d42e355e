// What the Config's schema cannot check without loading the verifier or CEL.
import type { Config } from "../../config/schema.ts";
import { messageOf, UsageError } from "../../support/errors.ts";
import { fieldsOf, listOf, textOf } from "../../support/json.ts";
import { printable } from "../../support/text.ts";
import { compileCondition } from "./rules/conditions.ts";
import { parseRoot } from "./sigstore/trust.ts";

export function checkConfig({ signatures, rules, overrides }: Config): void {
  const { trustedRoot } = signatures;
  if (trustedRoot)
    demand("signatures.trustedRoot", () => parseRoot(trustedRoot), "Write it with cosign trusted-root create.");

  const places = overrides.flatMap(({ rules: names, options }, index) =>
    names.includes("signed-images") ? [[`overrides[${index}].options`, options] as const] : [],
  );
  for (const [place, options] of [["rules.signed-images", rules["signed-images"]] as const, ...places]) {
    for (const [index, attestation] of listOf(options?.["attestations"]).entries()) {
      const condition = textOf(fieldsOf(attestation)["condition"]);
      const field = `${place}.attestations[${index}].condition`;
      if (condition) demand(field, () => compileCondition(condition), "Mend the expression.");
    }
  }
}

function demand(field: string, parse: () => unknown, remedy: string): void {
  try {
    parse();
  } catch (error) {
    throw new UsageError(printable(`Config: ${field}: ${messageOf(error).replace(/\.$/, "")}. ${remedy}`));
  }
}
