// The variable `images`: those of the object that the policy is for.
import { matches } from "../../../../cel/libraries/regex.ts";
import type { RawObject } from "../../../../kube/object.ts";
import { CONTAINER_LISTS } from "../../../../rules/workloads.ts";
import { listOf, textOf } from "../../../../support/json.ts";
import { PolicyError, type Call } from "../../../policies/cel/call.ts";
import type { Expressions } from "../../../policies/cel/expressions.ts";
import { templatePathOf } from "../../../policies/classic/template.ts";
import { spellingsOf } from "../fields.ts";
import { at, type Placed } from "../pinning.ts";
import type { Spec } from "./schema.ts";

export interface FoundImages {
  /** The variable: those that the policy is for, by their list. */
  lists: Record<string, string[]>;
  covered: ReadonlySet<string>;
  covers: (image: string) => boolean;
}

/** Of a Pod or a workload. */
export function containerImagesOf(object: RawObject): (Placed & { list: string })[] {
  const template = templatePathOf(object);
  return (template ? CONTAINER_LISTS : []).flatMap((list) => {
    const containers = [...(template ?? []), "spec", list];
    return listOf(at(object, containers)).flatMap((_, index) => {
      const path = [...containers, String(index), "image"];
      const image = textOf(at(object, path));
      return image ? { list, image, path } : [];
    });
  });
}

/** Kyverno's globs here also have `{a,b}`, `[a-z]` and `[!a]`. */
function regExpOf(glob: string): string {
  const escaped = (text: string) => text.replace(/\W/g, "\\$&");
  const translate = (token: string): string => {
    if (token === "*" || token === "?") return token === "*" ? ".*" : ".";
    if (token.length === 1 || token.startsWith("\\")) return escaped(token.slice(-1));
    if (token.startsWith("[")) return token.replace(/^\[!/, "[^");
    return `(?:${token.slice(1, -1).split(",").map(whole).join("|")})`;
  };
  const whole = (text: string) => text.replace(/\{[^{}]*\}|\[[^\]\\]+\]|\\.|\W/g, translate);
  return `^${whole(glob)}$`;
}

export function compileImages({ images, matchImageReferences: rules }: Spec, expressions: Expressions) {
  const extractors = images.map(({ name, expression }, index) => {
    return { name, expression: expressions.compile(expression, ["spec", "images", index, "expression"]) };
  });
  const globs = rules.flatMap(({ glob }) => (glob ? regExpOf(glob) : []));
  const tests = rules.flatMap(({ expression }, index) =>
    expression ? expressions.compile(expression, ["spec", "matchImageReferences", index, "expression"], "bool") : [],
  );

  const fitsGlob = (image: string, { meter }: Call) =>
    rules.length === 0 || spellingsOf(image).some((one) => globs.some((glob) => matches.call(meter, one, glob)));

  async function isCovered(image: string, call: Call): Promise<boolean> {
    if (fitsGlob(image, call)) return true;
    for (const ref of spellingsOf(image)) {
      call.set({ ref });
      for (const test of tests) if (await call.isTrue(test)) return true;
    }
    return false;
  }

  /** `covers` also takes an image that an expression has found by itself, and that only a glob can then match. */
  return async (call: Call, object: RawObject): Promise<FoundImages> => {
    const found = new Map<string, string[]>(CONTAINER_LISTS.map((list) => [list, []]));
    for (const { list, image } of containerImagesOf(object)) found.get(list)?.push(image);
    for (const { name, expression } of extractors) {
      const list = await call.json(expression);
      if (Array.isArray(list) && list.every((one) => typeof one === "string")) found.set(name, list);
      else throw new PolicyError(`${expression.field}: expected a list of strings`);
    }
    const [seen, covered] = [new Set([...found.values()].flat()), new Set<string>()];
    for (const image of seen) if (await isCovered(image, call)) covered.add(image);
    const lists = [...found].map(([name, list]) => [name, list.filter((image) => covered.has(image))]);
    const covers = (image: string) => (seen.has(image) ? covered.has(image) : fitsGlob(image, call));
    return { lists: Object.fromEntries(lists) as Record<string, string[]>, covered, covers };
  };
}
