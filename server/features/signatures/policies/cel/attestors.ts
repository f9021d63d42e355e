// A policy's `attestors`, whose keys and identities may be expressions.
import type { Path } from "../../../../manifests/yaml.ts";
import { PolicyError, type Call } from "../../../policies/cel/call.ts";
import type { Expressions } from "../../../policies/cel/expressions.ts";
import { secretRefOf, type Attestor, type Matcher } from "../../attestor.ts";
import type { Access } from "../../images.ts";
import { keyOf } from "../fields.ts";
import type { Cosign } from "./schema.ts";

export interface Signer {
  attestor: Attestor;
  access: Access;
}

export function compileAttestor(cosign: Cosign, at: Path, expressions: Expressions, common: Access) {
  const { key, keyless, certificate, ctlog, source } = cosign;
  const computed = (expression: string | undefined, ...path: Path) =>
    expression ? [expressions.compile(expression, [...at, ...path], "string")] : [];
  const [ofKey] = computed(key?.expression, "key", "expression");
  const [ofCert] = computed(certificate?.cert?.expression, "certificate", "cert", "expression");
  const [ofChain] = computed(certificate?.certChain?.expression, "certificate", "certChain", "expression");
  const [ofRoot] = computed(cosign.trustedRoot?.expression, "trustedRoot", "expression");
  const ofSubjects = (keyless?.identities ?? []).map(
    (one, index) => computed(one.subjectExpression, "keyless", "identities", index, "subjectExpression")[0],
  );
  const all = [ofKey, ofCert, ofChain, ofRoot, ...ofSubjects];
  const access = {
    ...common,
    secrets: [...(common.secrets ?? []), ...(source?.PullSecrets ?? []).map(({ name }) => secretRefOf(name))],
  };

  function signerWith([keyText, cert, chain, root, ...subjects]: (string | undefined)[]): Signer {
    const text = keyText ?? key?.data ?? key?.kms;
    const attestor: Attestor = {
      ...(text && keyOf(text)),
      hash: key?.hashAlgorithm,
      certificate: cert ?? certificate?.cert?.value,
      identities: keyless?.identities.map((one, index) => ({
        issuer: matchersOf(one.issuer, one.issuerRegExp),
        subject: matchersOf(one.subject, subjects[index] ?? one.subjectRegExp),
      })),
      extensions: keyless?.additionalExtensions,
      annotations: cosign.annotations,
      trustedRoot: root ?? cosign.trustedRoot?.value,
      roots: chain ?? certificate?.certChain?.value ?? keyless?.roots,
      rekorKey: ctlog?.rekorPubKey,
      ctlogKey: ctlog?.ctLogPubKey,
      tsaChain: ctlog?.tsaCertChain,
      ignoreLog: ctlog?.insecureIgnoreTlog,
      ignoreSct: ctlog?.insecureIgnoreSCT,
      repository: source?.repository,
      tagPrefix: source?.tagPrefix,
    };
    return { attestor, access };
  }

  const written = signerWith([]);
  async function signerIn(call: Call): Promise<Signer> {
    if (!all.some(Boolean)) return written;
    const texts = [];
    for (const expression of all) {
      const text = expression && (await call.value(expression));
      // An empty text would leave an attestor that anyone meets.
      if (expression && (typeof text !== "string" || !text))
        throw new PolicyError(`${expression.field}: it gives no text`);
      texts.push(text as string | undefined);
    }
    return signerWith(texts);
  }
  return { written, signerIn };
}

/** As in cosign, a regular expression is used in place of the exact text. */
const matchersOf = (equals?: string, regExp?: string): Matcher[] =>
  regExp ? [{ regExp }] : equals ? [{ equals }] : [];
