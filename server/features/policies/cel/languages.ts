import { compileImageValidatingPolicy } from "../../signatures/policies/cel/policy.ts";
import * as kinds from "../kinds.ts";
import type { Language } from "../policy.ts";
import { compileDeletingPolicy } from "./background/deleting.ts";
import { withExisting } from "./background/existing.ts";
import { compileGeneratingPolicy } from "./background/generating.ts";
import { compileMutatingAdmissionPolicy, compileValidatingAdmissionPolicy } from "./kubernetes.ts";
import { compileMutatingPolicy, compileValidatingPolicy } from "./kyverno.ts";

export const CEL_LANGUAGES: readonly Language[] = [
  { resource: kinds.VALIDATING_POLICIES, compile: compileValidatingPolicy },
  { resource: kinds.MUTATING_POLICIES, compile: withExisting(compileMutatingPolicy) },
  { resource: kinds.NAMESPACED_VALIDATING_POLICIES, compile: compileValidatingPolicy },
  { resource: kinds.NAMESPACED_MUTATING_POLICIES, compile: withExisting(compileMutatingPolicy) },
  { resource: kinds.IMAGE_VALIDATING_POLICIES, compile: compileImageValidatingPolicy },
  { resource: kinds.NAMESPACED_IMAGE_VALIDATING_POLICIES, compile: compileImageValidatingPolicy },
  { resource: kinds.GENERATING_POLICIES, compile: compileGeneratingPolicy },
  { resource: kinds.DELETING_POLICIES, compile: compileDeletingPolicy },
  { resource: kinds.NAMESPACED_GENERATING_POLICIES, compile: compileGeneratingPolicy },
  { resource: kinds.NAMESPACED_DELETING_POLICIES, compile: compileDeletingPolicy },
  { resource: kinds.VALIDATING_ADMISSION_POLICIES, compile: compileValidatingAdmissionPolicy },
  { resource: kinds.MUTATING_ADMISSION_POLICIES, compile: compileMutatingAdmissionPolicy },
];
