// `format.dns1123Label().validate(name)`. The problems are values that a policy shows, so they are in Kubernetes' words.
import type { Library } from "../library.ts";
import { Opaque, Optional } from "../values/value.ts";
import { goQuoted } from "./go-text.ts";
import { parseUrl } from "./go-url.ts";

type Validate = (text: string) => string[];

const unless = (isValid: boolean, problem: string) => (isValid ? [] : [problem]);
const atMost = (length: number, text: string) =>
  unless(Buffer.byteLength(text) <= length, `must be no more than ${length} characters`);

function matching(pattern: string, problem: string, ...examples: string[]): Validate {
  const regex = new RegExp(`^${pattern}$`);
  const hint = `(e.g. ${examples.map((example) => `'${example}', `).join(" or ")}regex used for validation is '${pattern}')`;
  return (text) => unless(regex.test(text), `${problem} ${hint}`);
}

const LABEL = "[a-z0-9]([-a-z0-9]*[a-z0-9])?";
const NAME = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]";
const LOWER_CASE = "must consist of lower case alphanumeric characters";
const ANY_CASE = "consist of alphanumeric characters, '-', '_' or '.'";
const ENDS = "and must start and end with an alphanumeric character";

const label = matching(LABEL, `a lowercase RFC 1123 label ${LOWER_CASE} or '-', ${ENDS}`, "my-name", "123-abc");
const subdomain = matching(
  `${LABEL}(\\.${LABEL})*`,
  `a lowercase RFC 1123 subdomain ${LOWER_CASE}, '-' or '.', ${ENDS}`,
  "example.com",
);
const label1035 = matching(
  "[a-z]([-a-z0-9]*[a-z0-9])?",
  `a DNS-1035 label ${LOWER_CASE} or '-', start with an alphabetic character, and end with an alphanumeric character`,
  "my-name",
  "abc-123",
);
const namePart = matching(NAME, `must ${ANY_CASE}, ${ENDS}`, "MyName", "my.name", "123-abc");
const labelValue = matching(
  `(${NAME})?`,
  `a valid label must be an empty string or ${ANY_CASE}, ${ENDS}`,
  "MyValue",
  "my_value",
  "12345",
);

const dns1123Subdomain: Validate = (text) => [...atMost(253, text), ...subdomain(text)];
const dns1035Label: Validate = (text) => [...atMost(63, text), ...label1035(text)];
const dns1123Label: Validate = (text) => [
  ...atMost(63, text),
  ...label(text).map((problem) => (subdomain(text).length === 0 ? "must not contain dots" : problem)),
];

/** Kubernetes puts one letter in place of a last dash and the character before it. */
const prefixOf =
  (validate: Validate): Validate =>
  (text) =>
    validate(text.replace(/.-$/s, "a"));

function qualifiedName(text: string): string[] {
  const [name = "", prefix, ...more] = text.split("/").toReversed();
  if (more.length > 0) {
    return [
      `a qualified name ${namePart("").join()} with an optional DNS subdomain prefix and '/' (e.g. 'example.com/MyName')`,
    ];
  }
  const ofPrefix = prefix ? dns1123Subdomain(prefix) : unless(prefix === undefined, "must be non-empty");
  const ofName = [...unless(name !== "", "must be non-empty"), ...atMost(63, name), ...namePart(name)];
  return [...ofPrefix.map((problem) => `prefix part ${problem}`), ...ofName.map((problem) => `name part ${problem}`)];
}

const isDate = (text: string) => /^\d{4}-\d\d-\d\d$/.test(text) && new Date(text).toJSON()?.startsWith(text) === true;

function isDateTime(text: string): boolean {
  const [date = "", time = ""] = text.toLowerCase().split("t");
  return isDate(date) && /^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[-+]\d\d:\d\d)$/.test(time);
}

const VALIDATORS: Record<string, Validate> = {
  dns1123Label,
  dns1123Subdomain,
  dns1035Label,
  dns1123LabelPrefix: prefixOf(dns1123Label),
  dns1123SubdomainPrefix: prefixOf(dns1123Subdomain),
  dns1035LabelPrefix: prefixOf(dns1035Label),
  qualifiedName,
  labelValue: (text) => [...atMost(63, text), ...labelValue(text)],
  uri: (text) =>
    [parseUrl(text, true)].flatMap((parsed) =>
      typeof parsed === "string" ? `parse ${goQuoted(text)}: ${parsed}` : [],
    ),
  uuid: (text) => unless(/^[\da-f]{8}(-?[\da-f]{4}){3}-?[\da-f]{12}$/i.test(text), "does not match the UUID format"),
  byte: (text) => unless(text.length % 4 === 0 && /^[A-Za-z\d+/]+={0,2}$/.test(text), "invalid base64"),
  date: (text) => unless(isDate(text), "invalid date"),
  datetime: (text) => unless(isDateTime(text), "invalid datetime"),
};

const TYPE = "kubernetes.NamedFormat";

class Format extends Opaque {
  readonly type = TYPE;
  readonly validate: Validate;

  constructor(validate: Validate) {
    super();
    this.validate = validate;
  }
}

const FORMATS = new Map(Object.entries(VALIDATORS).map(([name, validate]) => [name, new Format(validate)]));

export const formats: Library = {
  name: "format",
  callCost: 5,
  functions: {
    ...Object.fromEntries([...FORMATS].map(([name, format]) => [`format.${name}() -> ${TYPE}`, () => format])),
    [`format.named(string) -> optional<${TYPE}>`]: (name: string) => new Optional(FORMATS.get(name)),
    [`<${TYPE}>.validate(string) -> optional<list<string>>`]: ({ validate }: Format, text: string) => {
      const problems = validate(text);
      return problems.length > 0 ? new Optional(problems) : Optional.NONE;
    },
  },
};
