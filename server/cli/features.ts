import type { Feature } from "../feature.ts";
import { hostnames } from "../features/hostnames/feature.ts";
import { library } from "../features/library/feature.ts";
import { policies } from "../features/policies/feature.ts";
import { pullSecrets, signatureRules, signatures } from "../features/signatures/feature.ts";

export const FEATURES: readonly Feature[] = [hostnames, library, signatureRules, signatures, pullSecrets, policies];
