// `verifyImages`: a mutator that pins tags, and a validator that verifies whatever the object ends up with.
import { asCreate } from "../../../../kube/admission-review.ts";
import { fieldsOf, listOf } from "../../../../support/json.ts";
import {
  failure,
  PASS,
  SKIP,
  UNMATCHED,
  type Body,
  type CompileBody,
  type PolicyCompilation,
} from "../../../policies/classic/body.ts";
import type { Call } from "../../../policies/classic/call.ts";
import type { ImageName } from "../../../policies/classic/images.ts";
import type { Scope } from "../../../policies/classic/scope.ts";
import { matchesWildcard, wildcardCost } from "../../../policies/classic/wildcard.ts";
import { parseFields } from "../../../policies/field-errors.ts";
import type { Judgement } from "../../../policies/policy.ts";
import { firstFault } from "../../quorum.ts";
import { CHECK_COST, spellingsOf } from "../fields.ts";
import { imagesIn } from "../judge.ts";
import { at as valueAt, isLeftToItsPods, pin, unpinned } from "../pinning.ts";
import { demandsOf, everyAttestorOf, type Demands } from "./demands.ts";
import { compileEntry, nameOf, type Entry } from "./entry.ts";
import { verifications } from "./schema.ts";

interface Found {
  entry: Entry;
  demands: Demands;
  name: ImageName & { jsonPointer: string };
}

export const compileVerifyImages: CompileBody = (rule, at, compilation) => {
  const here = [...at, "verifyImages"];
  const parsed = parseFields(verifications, rule.verifyImages, here, compilation.errors) ?? [];
  const entries = parsed.map((entry, index) => compileEntry(entry, [...here, index], compilation));
  const actions = entries.flatMap((entry) => entry.failureAction ?? []);
  const failureAction = actions.includes("Enforce") ? "Enforce" : actions[0];
  // A rule that only audits changes nothing.
  const mayPin = failureAction ? failureAction === "Enforce" : enforcesAnywhere(compilation);
  const verifiedElsewhere = patternsWithAttestors(compilation);

  function needsDigest({ entry, name }: Found, { request }: Call): boolean {
    return !name.digest && (entry.mutateDigest ? mayPin && !isLeftToItsPods(request) : entry.verifyDigest);
  }

  /** Why the first of them is not verified, if any is not. */
  function faultIn(all: Found[], call: Call, scope: Scope): Promise<string | undefined> {
    for (const { demands } of all) call.meter.charge(CHECK_COST * everyAttestorOf(demands).length);
    async function faultOf({ entry, demands, name }: Found): Promise<string | undefined> {
      const hasAttestors = demands.signers.length + demands.attestations.length > 0;
      const isRequired = entry.required && !hasAttestors;
      if (isRequired && !covers(verifiedElsewhere, name, call)) return `unverified image ${nameOf(name)}`;
      const fault = hasAttestors && (await entry.faultOf(name, demands, call, scope));
      return fault ? `failed to verify image ${nameOf(name)}: ${fault}` : undefined;
    }
    return firstFault(all.map(faultOf));
  }

  function validate(call: Call, scope: Scope): Judgement | Promise<Judgement> {
    const matched = imagesFor(entries, call, scope);
    const wanted = matched.filter((one) => !isSkipped(one, call));
    if (wanted.length === 0) return matched.length > 0 ? SKIP : UNMATCHED;
    const changed = wanted.filter(isNewIn(call));
    const tagged = changed.find((one) => needsDigest(one, call));
    return faultIn(changed, call, scope).then((fault = tagged && unpinned(nameOf(tagged.name))) =>
      fault ? failure(call, fault) : PASS,
    );
  }

  /** It pins only what is verified, since a precondition that names the tag might no longer hold for the validator. */
  function mutate(call: Call, scope: Scope): Judgement | Promise<Judgement> {
    const tagged = imagesFor(entries, call, scope)
      .filter((one) => one.entry.mutateDigest && needsDigest(one, call) && !isSkipped(one, call))
      .filter(isNewIn(call));
    if (tagged.length === 0) return UNMATCHED;
    const places = tagged
      .map(({ entry, name }) => ({
        image: nameOf(name),
        access: entry.access,
        path: name.jsonPointer.slice(call.pointer.length).split("/").slice(1),
      }))
      // An extractor's jmesPath has made the name out of something else, which cannot be written back.
      .filter(({ path }) => !String(valueAt(call.object, path)).includes("://"));
    return faultIn(tagged, call, scope).then(
      (fault) => (fault ? failure(call, fault) : pin(call.object, places, imagesIn(call.world))),
      // The validator meets the same error, and reports it.
      () => UNMATCHED,
    );
  }

  const bodies: Body[] = [{ phase: "validate", failureAction, ignoresDeletions: true, run: validate }];
  const pins = mayPin && entries.some(({ mutateDigest }) => mutateDigest);
  return pins ? [...bodies, { phase: "mutate", ignoresDeletions: true, run: mutate }] : bodies;
};

function fits(patterns: readonly string[], spellings: readonly string[], { meter }: Call): boolean {
  return patterns.some((pattern) =>
    spellings.some((image) => (meter.charge(wildcardCost(pattern, image)), matchesWildcard(pattern, image))),
  );
}

const covers = (patterns: readonly string[], name: ImageName, call: Call) =>
  fits(patterns, spellingsOf(nameOf(name)), call);

const isSkipped = ({ demands, name }: Found, call: Call) => fits(demands.skipped, [nameOf(name)], call);

const namesIn = ({ images }: Call) => Object.values(images).flatMap((list) => Object.values(list));

/** An entry's variables are read only if it can match, so a missing key troubles no other image. */
function imagesFor(entries: readonly Entry[], call: Call, scope: Scope): Found[] {
  const names = namesIn(call);
  return entries.flatMap((entry) => {
    const { patterns } = entry.written;
    if (!patterns.some((one) => one.includes("{{")) && !names.some((name) => covers(patterns, name, call))) return [];
    const demands = entry.demandsIn(scope);
    return names.filter((name) => covers(demands.patterns, name, call)).map((name) => ({ entry, demands, name }));
  });
}

/** As in Kyverno, an image that an update leaves where it is is not verified again. */
function isNewIn(call: Call): (found: Found) => boolean {
  const { request } = call;
  const placeOf = (name: Found["name"]) => `${name.jsonPointer} ${nameOf(name)}`;
  const old = request.operation === "UPDATE" ? namesIn(call.on(asCreate(request, request.oldObject))) : [];
  const places = new Set(old.map(placeOf));
  return ({ name }) => !places.has(placeOf(name));
}

function enforcesAnywhere({ spec }: PolicyCompilation): boolean {
  const actions = [
    spec.validationFailureAction,
    ...(spec.validationFailureActionOverrides ?? []).map(({ action }) => action),
  ];
  return actions.some((action) => action?.toLowerCase() === "enforce");
}

/** An entry with `required` and no attestors admits only the images that another entry of its policy verifies. */
function patternsWithAttestors({ spec }: PolicyCompilation): string[] {
  const entries = spec.rules.flatMap(({ verifyImages }) => listOf(verifyImages)).map(fieldsOf);
  const lacksAttestors = (entry: Record<string, unknown>) => !entry["attestors"] && !entry["attestations"];
  if (!entries.some(lacksAttestors)) return [];
  const all = spec.rules.flatMap(({ verifyImages }) => verifications.safeParse(verifyImages).data ?? []).map(demandsOf);
  return all.flatMap((demands) => (everyAttestorOf(demands).length > 0 ? demands.patterns : []));
}
