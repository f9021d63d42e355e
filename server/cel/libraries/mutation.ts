import type { Library } from "../library.ts";

/** What a mutating policy writes its changes with. The literals make `Struct`s. */
export const mutation: Library = {
  name: "mutation",
  structs: {
    Object: "dyn",
    "Object.*": "dyn",
    JSONPatch: { op: "string", path: "string", from: "string", value: "dyn" },
  },
  functions: {
    "jsonpatch.escapeKey(string) -> string": (key: string) => key.replaceAll("~", "~0").replaceAll("/", "~1"),
  },
};
