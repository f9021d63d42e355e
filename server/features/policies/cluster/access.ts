// Reviews of access. The API server stores none of them.
import type { AccessAnswer, AccessQuestion } from "../../../cel/cel.ts";
import type { User } from "../../../kube/admission-review.ts";
import type { KubeClient } from "../../../kube/client.ts";
import { resource } from "../../../kube/object.ts";
import { fieldsOf, textOf } from "../../../support/json.ts";

const reviewOf = (kind: string) => resource("authorization.k8s.io/v1", kind, { clusterScoped: true });

export const ACCESS_REVIEWS = reviewOf("SubjectAccessReview");
const OWN_ACCESS_REVIEWS = reviewOf("SelfSubjectAccessReview");

/** With no user, it asks about the client's own account. */
export async function reviewAccess(
  client: KubeClient,
  { serviceAccount, path, fieldSelector, labelSelector, ...asked }: AccessQuestion,
  user: User | undefined,
  signal?: AbortSignal,
): Promise<AccessAnswer> {
  const subject = serviceAccount ? userOf(serviceAccount) : user;
  const selectors = {
    fieldSelector: fieldSelector ? { rawSelector: fieldSelector } : undefined,
    labelSelector: labelSelector ? { rawSelector: labelSelector } : undefined,
  };
  const { username, groups, uid, extra } = fieldsOf(subject);
  const spec = {
    ...(path === undefined
      ? { resourceAttributes: { ...asked, ...selectors } }
      : { nonResourceAttributes: { path, verb: asked.verb } }),
    ...(subject && { user: username, groups, uid, extra }),
  };
  const review = await client.create(subject ? ACCESS_REVIEWS : OWN_ACCESS_REVIEWS, { spec }, { signal });
  const { allowed, reason, evaluationError } = fieldsOf(review["status"]);
  return { allowed: allowed === true, reason: textOf(reason), error: textOf(evaluationError) };
}

const userOf = ({ namespace, name }: { namespace: string; name: string }): User => ({
  username: `system:serviceaccount:${namespace}:${name}`,
  groups: ["system:serviceaccounts", `system:serviceaccounts:${namespace}`],
});
