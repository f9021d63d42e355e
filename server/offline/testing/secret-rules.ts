// Rules that repeat what a Secret holds, in each way that a careless author might.
import { defineRule, kinds } from "gatehouse";

const on = (data) => ({ match: [kinds.Secret], probe: { object: { apiVersion: "v1", kind: "Secret", data } } });
const flag = (field, message, value) => [{ code: "found", field, value, message, remedy: "Change it." }];

export default [
  defineRule({
    name: "weak-password",
    ...on({ password: btoa("weak") }),
    validate({ data }, context) {
      if (context.oldObject) context.warn(`It was ${atob(context.oldObject.data.password)}.`);
      if (!data.password) return [];
      context.warn(`Rotate ${data.password}.`);
      return flag("data.password", `The password ${atob(data.password)} is weak.`, data.password);
    },
  }),
  defineRule({
    name: "no-login-in-url",
    ...on({ url: btoa("https://a:b@c") }),
    validate: ({ data }) => (data.url ? flag("data.url", `It logs in with ${new URL(atob(data.url)).password}.`) : []),
  }),
  defineRule({
    name: "not-a-list",
    ...on({ json: btoa("[]") }),
    validate: ({ data }) =>
      data.json && Array.isArray(JSON.parse(atob(data.json))) ? flag("data.json", "A list.") : [],
  }),
  defineRule({
    name: "upper-case",
    ...on({ password: btoa("a") }),
    mutate({ data }) {
      if (data.password) data.upper = btoa(atob(data.password).toUpperCase());
    },
  }),
];
