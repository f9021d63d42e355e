import { expect, test } from "vitest";
import { withBoundedLoops } from "./bound-loops.ts";
import { Evaluation, kubernetes } from "./cel.ts";

const environment = kubernetes.extend({ variables: { object: "dyn" } });
const evaluate = (source, object) =>
  environment.compile(source).evaluate({ object }, new Evaluation({ costLimit: 50_000 }));

const ones = (length) => Array(length).fill(1);
const holding = (items) => ({ items, groups: [{ items }, {}] });

test.for([
  "object.items.all(x, x > 0) // A comment",
  "!has(object.absent) || object.absent.all(x, x > 0) ? !object.items.exists(x, x < 0) : false",
  "(!has(object.absent) || object.absent.all(x, x > 0)) && !(object.items + [1]).exists(i, x, x < 0)",
  "object.items.filter(x, x < 0).size() == 0",
  "object.items.map(x, -x).all(x, x < 0)",
  "object.items.exists_one(x, x < 0) == (has(object.absent) && object.absent.exists(x, true))",
  "!object.groups.exists(g, has(g.items) && !g.items.all(x, x > 0))",
])("%s is false of a long list, and otherwise unchanged", (source) => {
  const bounded = withBoundedLoops(source);
  expect(evaluate(bounded, holding(ones(64)))).toBe(true);
  expect(evaluate(bounded, holding([1, -1]))).toBe(false);
  expect(() => evaluate(source, holding(ones(60_000)))).toThrow("cost limit");
  expect(evaluate(bounded, holding(ones(60_000)))).toBe(false);
});

test.for(["object.items.size() > 0", "object.items.all(x"])("%s is left as it is", (source) => {
  expect(withBoundedLoops(source)).toBe(source);
});
