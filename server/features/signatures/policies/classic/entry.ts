// One entry of `verifyImages`, on one image.
import { CelError } from "../../../../cel/cel.ts";
import type { Path } from "../../../../manifests/yaml.ts";
import { fieldsOf, jsonIn, textOf, type Fields } from "../../../../support/json.ts";
import type { Compilation } from "../../../policies/classic/body.ts";
import type { Call } from "../../../policies/classic/call.ts";
import { compileConditions } from "../../../policies/classic/conditions/conditions.ts";
import type { ImageName } from "../../../policies/classic/images.ts";
import { isRecoverable } from "../../../policies/classic/jmespath/errors.ts";
import type { Scope } from "../../../policies/classic/scope.ts";
import { compileMessage, compileTemplate } from "../../../policies/classic/variables.ts";
import { describeError, parseFields, type FieldError } from "../../../policies/field-errors.ts";
import { firstFault } from "../../quorum.ts";
import { accessOf, noteImages } from "../fields.ts";
import { imagesIn } from "../judge.ts";
import { demandsOf, everyAttestorOf, shortfallOf, type Demands } from "./demands.ts";
import { verification, type Verification } from "./schema.ts";

const CUSTOM = "https://cosign.sigstore.dev/attestation/v1";

/** As Kyverno writes it, with both its tag and its digest. */
export const nameOf = ({ registry, path, tag, digest }: ImageName) =>
  `${registry}/${path}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;

export function compileEntry(entry: Verification, at: Path, compilation: Compilation) {
  const { errors } = compilation;
  // Conditions are filled in later, from each attestation.
  const attestations = entry.attestations.map((one) => ({ ...one, conditions: undefined }));
  const plain = JSON.parse(JSON.stringify({ ...entry, attestations, validate: undefined })) as unknown;
  const template = compileTemplate(plain, at, errors);
  const conditions = entry.attestations.map((one, index) =>
    (one.conditions ?? []).map((block, place) =>
      compileConditions(block, [...at, "attestations", index, "conditions", place], errors),
    ),
  );
  const deny =
    entry.validate?.deny &&
    compileConditions(entry.validate.deny.conditions, [...at, "validate", "deny", "conditions"], errors);
  const message = compileMessage(entry.validate?.message ?? "", [...at, "validate", "message"], errors);

  const written = demandsOf(entry);
  const attestors = everyAttestorOf(written);
  const named = accessOf(entry.imageRegistryCredentials, [
    ...written.patterns,
    ...attestors.map((one) => one.repository),
  ]);
  const access = { ...named, afresh: !entry.useCache };
  noteImages(
    [...(access.secrets ?? []), ...attestors.flatMap((one) => one.keySecret ?? [])],
    at,
    compilation.reads,
    compilation,
  );

  function demandsIn(scope: Scope): Demands {
    if (template.isConstant) return written;
    const wrong: FieldError[] = [];
    const filled = parseFields(verification, template.resolve(scope), at, wrong);
    // A variable that is empty must not leave an attestor that anyone meets.
    const lost = filled && leavesOf(filled) < leavesOf(entry) && "a variable in verifyImages is empty";
    if (!filled || lost) throw new CelError(lost || wrong.map(describeError).join(" "));
    return demandsOf(filled);
  }

  /** Why the image does not meet the demands, if it does not. */
  async function faultOf(name: ImageName, demands: Demands, call: Call, outer: Scope): Promise<string | undefined> {
    const [image, images] = [nameOf(name), imagesIn(call.world)];
    const unsigned = await firstFault(
      demands.signers.map((one) =>
        shortfallOf(one, async (attestor) => (await images.verify(image, attestor, access)).cause),
      ),
    );
    if (unsigned || demands.attestations.length === 0) return unsigned;

    const scope = outer.withValues({ image: name });
    const predicates = new Map<string, Fields>();
    const checks = demands.attestations.flatMap(({ name: variable, type, signers }, index) =>
      signers.map((one) =>
        shortfallOf(one, async (attestor) => {
          const { cause, statements } = await images.verify(image, attestor, access, type);
          if (!statements) return cause;
          const all = statements.map(predicateOf);
          if (variable) predicates.set(variable, all[0] ?? {});
          const unmet = (predicate: Fields) =>
            conditions[index]?.map((block) => block.evaluate(scope.withValues(predicate))).find(({ holds }) => !holds);
          const found = await call.settle(() => orMessage(() => all.map(unmet).find(Boolean)));
          return found && `attestation checks failed for predicate ${type}${found.message && `: ${found.message}`}`;
        }),
      ),
    );
    const unattested = await firstFault(checks);
    if (unattested || !deny) return unattested;
    const whole = scope.withValues(Object.fromEntries(predicates));
    return call.settle(() => {
      const denial = orMessage(() => [deny.evaluate(whole)].find(({ holds }) => holds));
      return (
        denial && ([message.resolve(whole), denial.message].filter(Boolean).join("; ") || "its attestations are denied")
      );
    });
  }

  return { ...entry, access, written, demandsIn, faultOf };
}

export type Entry = ReturnType<typeof compileEntry>;

/** An attestation that lacks what a condition reads fails it. */
function orMessage(evaluate: () => { message: string } | undefined): { message: string } | undefined {
  try {
    return evaluate();
  } catch (error) {
    if (!isRecoverable(error)) throw error;
    return { message: (error as Error).message };
  }
}

/** cosign's `custom` type keeps the user's file as text, which Kyverno reads as JSON where it can. */
function predicateOf(statement: Fields): Fields {
  const predicate = fieldsOf(statement["predicate"]);
  const data = statement["predicateType"] === CUSTOM ? jsonIn(textOf(predicate["Data"]) ?? "") : {};
  return Object.keys(data).length > 0 ? { ...predicate, Data: data } : predicate;
}

const leavesOf = ({ attestors, attestations, key, issuer, subject, roots }: Verification) =>
  count([attestors, attestations.map((one) => one.attestors), key, issuer, subject, roots]);

const count = (value: unknown): number =>
  typeof value === "object" && value
    ? Object.values(value).reduce<number>((sum, one) => sum + count(one), 0)
    : Number(value !== undefined);
