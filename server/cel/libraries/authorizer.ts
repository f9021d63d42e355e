import { fail } from "../errors.ts";
import type { Implementation, Library } from "../library.ts";
import { Opaque } from "../values/value.ts";

/** What a SubjectAccessReview asks. It has a `path` or a `resource`, and is about the request's user unless it names another. */
export interface AccessQuestion {
  verb?: string;
  serviceAccount?: { namespace: string; name: string };
  path?: string;
  group?: string;
  resource?: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  fieldSelector?: string;
  labelSelector?: string;
}

export interface AccessAnswer {
  allowed: boolean;
  reason?: string;
  error?: string;
}

export type Authorize = (question: AccessQuestion) => AccessAnswer | Promise<AccessAnswer>;

const AUTHORIZER = "kubernetes.authorization.Authorizer";
const PATH = "kubernetes.authorization.PathCheck";
const GROUP = "kubernetes.authorization.GroupCheck";
const RESOURCE = "kubernetes.authorization.ResourceCheck";
const DECISION = "kubernetes.authorization.Decision";

/** As in Kubernetes, so that an expression makes two checks at most. */
const CHECK_COST = 350_000;

/** A question that is being put together. */
class Check extends Opaque {
  readonly type: string;
  readonly authorize: Authorize;
  readonly question: AccessQuestion;

  constructor(type: string, authorize: Authorize, question: AccessQuestion) {
    super();
    this.type = type;
    this.authorize = authorize;
    this.question = question;
  }

  with(type: string, more: AccessQuestion): Check {
    return new Check(type, this.authorize, { ...this.question, ...more });
  }
}

class Decision extends Opaque {
  readonly type = DECISION;
  readonly answer: AccessAnswer;

  constructor(answer: AccessAnswer) {
    super();
    this.answer = answer;
  }
}

/** To declare in an environment. */
export const AUTHORIZER_VARIABLES = { authorizer: AUTHORIZER, "authorizer.requestResource": RESOURCE };

const unanswered: Authorize = () => fail("only a cluster can answer the authorizer");

/** The values of those variables, for a request about this resource. */
export const authorizerVariables = (requestResource: AccessQuestion, authorize = unanswered) => ({
  authorizer: new Check(AUTHORIZER, authorize, {}),
  "authorizer.requestResource": new Check(RESOURCE, authorize, requestResource),
});

const filled = (what: string, text: string) => (text.trim() === "" ? fail(`the ${what} must not be empty`) : text);

const check: Implementation = function ({ authorize, question }: Check, verb: string) {
  const asked = { ...question, verb };
  const answer = this.ask(`authorizer ${JSON.stringify(asked)}`, () => authorize(asked));
  this.charge(CHECK_COST);
  return new Decision(answer);
};

export const authorizer: Library = {
  name: "authorizer",
  functions: {
    [`<${AUTHORIZER}>.serviceAccount(string, string) -> ${AUTHORIZER}`]: (
      base: Check,
      namespace: string,
      name: string,
    ) => base.with(AUTHORIZER, { serviceAccount: { namespace, name } }),
    [`<${AUTHORIZER}>.path(string) -> ${PATH}`]: (base: Check, path: string) =>
      base.with(PATH, { path: filled("path", path) }),
    [`<${AUTHORIZER}>.group(string) -> ${GROUP}`]: (base: Check, group: string) => base.with(GROUP, { group }),
    [`<${GROUP}>.resource(string) -> ${RESOURCE}`]: (base: Check, resource: string) =>
      base.with(RESOURCE, { resource: filled("resource", resource) }),
    ...Object.fromEntries(
      ["subresource", "namespace", "name", "fieldSelector", "labelSelector"].map((field) => [
        `<${RESOURCE}>.${field}(string) -> ${RESOURCE}`,
        (base: Check, value: string) => base.with(RESOURCE, { [field]: value }),
      ]),
    ),
    [`<${PATH}>.check(string) -> ${DECISION}`]: check,
    [`<${RESOURCE}>.check(string) -> ${DECISION}`]: check,
    [`<${DECISION}>.allowed() -> bool`]: ({ answer }: Decision) => answer.allowed,
    [`<${DECISION}>.reason() -> string`]: ({ answer }: Decision) => answer.reason ?? "",
    [`<${DECISION}>.errored() -> bool`]: ({ answer }: Decision) => Boolean(answer.error),
    [`<${DECISION}>.error() -> string`]: ({ answer }: Decision) => answer.error ?? "",
  },
};
