import { verdictOf, type Decision } from "../engine/decision.ts";
import { withoutValues } from "../engine/response.ts";
import { isSecret, withoutSecrets } from "../engine/secrets.ts";
import type { AdmissionRequest } from "../kube/admission-review.ts";
import type { Logger } from "../support/log.ts";
import { truncate } from "../support/text.ts";

const MOST_WARNINGS = 20;

/** One line for a review in which any rule had something to say, and one for each rule that failed. */
export function logDecision(log: Logger, path: string, request: AdmissionRequest, decision: Decision): void {
  const { violations, excused, warnings, failures, object } = decision;
  if (violations.length + excused.length + warnings.length + failures.length === 0) return;
  // Searching a Secret for what a message repeats of it is too slow for every write, so its messages are left out.
  const hasText = !isSecret(object);
  const { uid, operation, namespace, name, userInfo, dryRun = false } = request;
  const about = { path, uid, operation, namespace, object: name, user: userInfo?.username, dryRun };
  if (violations.length + excused.length + warnings.length > 0) {
    const messageAt = (index: number) => (hasText ? truncate(violations[index]?.message ?? "", 300) : undefined);
    log.info(
      {
        ...about,
        violations: withoutValues(violations).map((violation, index) => ({ ...violation, message: messageAt(index) })),
        excused: excused.length > 0 ? withoutValues(excused) : undefined,
        warnings:
          hasText && warnings.length > 0
            ? warnings.slice(0, MOST_WARNINGS).map((text) => truncate(text, 300))
            : undefined,
      },
      verdictOf(decision),
    );
  }
  if (failures.length === 0) return;
  for (const { rule, reason } of withoutSecrets(decision, request.oldObject).failures)
    log.error({ ...about, rule, error: truncate(reason, 500) }, "could not decide");
}
