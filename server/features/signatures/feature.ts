import type { Config } from "../../config/schema.ts";
import type { Feature } from "../../feature.ts";
import { signaturesConfig } from "./config.ts";
import { pinSignedImages, signedImages } from "./rules/signed-images.ts";
import { imagesState, withRegistries } from "./state.ts";

/** Always there, as the rest of the library is, so that a misspelt name gets its hint. */
export const signatureRules: Feature = {
  config: {},
  isEnabled: () => true,
  rules: [],
  library: [signedImages, pinSignedImages],
};

const namesRule = ({ rules, overrides }: Config) =>
  Object.hasOwn(rules, signedImages.name) || overrides.some((one) => one.rules.includes(signedImages.name));

/** Verifies and reads images, for `signed-images` and for policies. The verifier is loaded by the first question. */
export const signatures: Feature = {
  config: signaturesConfig.shape,
  isEnabled: (config) => namesRule(config) || config.policies.enabled || config.policies.files.length > 0,
  rules: [],
  state: imagesState,
  async checkConfig(config) {
    if (config.signatures.trustedRoot || namesRule(config)) (await import("./check-config.ts")).checkConfig(config);
  },
  components: ["signatures"],
  controller: async () => ({
    duties: { "verified-images": (await import("./record/duty.ts")).recordDuty },
    run: async () => {},
  }),
};

/** For `check`, whose policies need no Config. */
export function offlineSignatures(asksRegistries: boolean): Feature {
  const state = asksRegistries ? { ...imagesState, simulate: withRegistries } : imagesState;
  return { ...signatures, isEnabled: () => true, state };
}

/** Only its rights, which are wide. */
export const pullSecrets: Feature = {
  config: {},
  isEnabled: (config) => config.signatures.pullSecrets,
  rules: [],
  components: ["pull-secrets"],
};
