/** The cases of CEL's conformance suite to which the API server gives another result, and so do we. */
export const DEPARTURES = [
  "{3.3:15.15, 1.0: 5}[1.0]",

  "{true:1,false:2,true:3}[true]",
  "{0: 1, 0u: 2}[0.0]",
  "{'null_key': dyn(null)}.?null_key.invalid.hasValue()",
  "{true: dyn(0)}[?true].absent.hasValue()",
  "'tacocat'.indexOf('a', 30) == -1",
  "'tacocat'.lastIndexOf('a', 30) == -1",
];
