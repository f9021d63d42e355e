// Whose signature counts. It is plain data, since its hash names the trust that a verification holds for.
import type { Fields } from "../../support/json.ts";

/** In Gatehouse's own namespace unless it names another. */
export interface SecretRef {
  namespace?: string;
  name: string;
}

export type Matcher = { equals: string } | { wildcard: string } | { regExp: string };

/** Every matcher must hold. */
export interface Identity {
  issuer: Matcher[];
  subject: Matcher[];
}

/** With neither a key nor a certificate it is keyless, and each signature brings its own certificate. */
export interface Attestor {
  /** PEM, as are all keys and certificates here. */
  key?: string;
  /** It has the key under `cosign.pub`. */
  keySecret?: SecretRef;
  hash?: string;
  certificate?: string;
  /** Any one of them. Without the list, any holder of a trusted certificate. */
  identities?: Identity[];
  /** Wildcards, by the name or the OID of a certificate's extension. */
  extensions?: Record<string, string>;
  annotations?: Record<string, string>;

  /** Sigstore's JSON, in place of the Config's. Each of the next four replaces one part of it. */
  trustedRoot?: string;
  roots?: string;
  rekorKey?: string;
  ctlogKey?: string;
  /** As in cosign, a bundle must then have a timestamp, and the older format may have none or a good one. */
  tsaChain?: string;
  ignoreLog?: boolean;
  ignoreSct?: boolean;

  /** Where the signatures are, if not beside the image. */
  repository?: string;
  tagPrefix?: string;
  /** To cosign, a bundle with any statement about an image is also its signature. This takes only a real one. */
  ignoreAttestations?: boolean;
}

/** The in-toto statements that were asked for, oldest first, or why nothing counts. */
export type Verdict = { statements: Fields[]; cause?: undefined } | { cause: string; statements?: undefined };

/** From `NAME` or `NAMESPACE/NAME`, which cosign writes after `k8s://`. */
export function secretRefOf(text: string): SecretRef {
  const [first = "", name] = text.replace(/^k8s:\/\//, "").split("/");
  return name === undefined ? { name: first } : { namespace: first, name };
}
