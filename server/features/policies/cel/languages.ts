import * as kinds from "../kinds.ts";
import type { Language } from "../policy.ts";
import { compileMutatingAdmissionPolicy, compileValidatingAdmissionPolicy } from "./kubernetes.ts";
import { compileMutatingPolicy, compileValidatingPolicy } from "./kyverno.ts";

export const CEL_LANGUAGES: readonly Language[] = [
  { resource: kinds.VALIDATING_POLICIES, compile: compileValidatingPolicy },
  { resource: kinds.MUTATING_POLICIES, compile: compileMutatingPolicy },
  { resource: kinds.NAMESPACED_VALIDATING_POLICIES, compile: compileValidatingPolicy },
  { resource: kinds.NAMESPACED_MUTATING_POLICIES, compile: compileMutatingPolicy },
  { resource: kinds.VALIDATING_ADMISSION_POLICIES, compile: compileValidatingAdmissionPolicy },
  { resource: kinds.MUTATING_ADMISSION_POLICIES, compile: compileMutatingAdmissionPolicy },
];
