// Which containers a violation is about, for the overrides and exceptions that name some.
import { namesContainers, type Where } from "../config/where.ts";
import { subjectOf, type AdmissionRequest } from "../kube/admission-review.ts";
import type { RuleViolation } from "../rules/rule.ts";
import type { Outcome, Review, RuleInScope } from "./active-rule.ts";
import { containerAt, containersOf, isNamedBy, withOnly, type Container } from "./containers.ts";
import { TOO_MANY } from "./violations.ts";

/** Past this many, a violation with no field counts as no container's. */
const MOST_RERUNS = 16;

export class Blame {
  readonly #rules: readonly RuleInScope[];
  readonly #review: Review;
  readonly #found: readonly RuleViolation[];
  readonly #reruns = new Map<string, Outcome | Promise<Outcome>>();

  constructor(rules: readonly RuleInScope[], review: Review, found: readonly RuleViolation[]) {
    this.#rules = rules;
    this.#review = review;
    this.#found = found;
  }

  /**
   * The first of the items that covers the violation, or undefined if none does. There are several answers if several
   * containers cause it. The caller has matched each `where` with the write.
   */
  async firstOf<T extends { where?: Where }>(
    items: readonly T[],
    violation: RuleViolation,
  ): Promise<(T | undefined)[]> {
    const firstFor = (container: Container = {}) => items.find(({ where = {} }) => isNamedBy(where, container));
    const inScope = this.#rules.find(({ rule }) => rule.name === violation.rule);
    if (!inScope || !namesContainers(items[0]?.where) || violation.code === TOO_MANY) return [firstFor()];

    const object = inScope.pod ?? subjectOf(this.#review.request);
    const field = inScope.pod
      ? violation.field.slice(`${inScope.rule.templatePath?.join(".")}.`.length)
      : violation.field;
    if (field !== "") return [firstFor(containerAt(object, field))];

    // A policy names no field. So it is run again for each item, on the Pod with only that item's containers.
    const containers = containersOf(object);
    const answers = [...new Set([firstFor(), ...containers.map(firstFor)])];
    if (answers.length === 1 || answers.length > MOST_RERUNS) return [firstFor()];
    const guilty = [];
    for (const item of answers) {
      const outcome = await this.#rerun(inScope, containers, (container) => firstFor(container) === item);
      if (this.#shows(outcome, violation)) guilty.push(item);
    }
    return guilty.length > 0 ? guilty : [firstFor()];
  }

  /** A rule may stop at its first finding, so one that it had not reported counts too. */
  #shows({ violations = [], failure }: Outcome, { rule, code }: RuleViolation): boolean {
    const isAnother = (other: string) => this.#found.some((one) => one.rule === rule && one.code === other);
    return failure !== undefined || violations.some((one) => one.code === code || !isAnother(one.code));
  }

  #rerun({ rule, settings, pod }: RuleInScope, all: Container[], isKept: (container: Container) => boolean) {
    const key = `${rule.name} ${all.map(isKept).join()}`;
    const known = this.#reruns.get(key);
    if (known) return known;
    const { request: whole } = this.#review;
    const [object, oldObject] = [whole.object, whole.oldObject].map((one) => one && withOnly(isKept, one));
    const request = { ...whole, object, oldObject } as AdmissionRequest;
    const review = { ...this.#review, request, bytes: undefined, checkSkipIf: false };
    const judged = pod
      ? { object: withOnly(isKept, pod) }
      : { object: subjectOf(request), oldObject: oldObject ?? undefined };
    const outcome = rule.run({ review, ...judged, variant: settings });
    this.#reruns.set(key, outcome);
    return outcome;
  }
}
