import type { Declared } from "./check/types.ts";

const KIND = { group: "string", version: "string", kind: "string" };
const RESOURCE = { group: "string", version: "string", resource: "string" };

/** The type that the API server gives the variable `request`. */
export const REQUEST: Declared = {
  kind: KIND,
  resource: RESOURCE,
  subResource: "string",
  requestKind: KIND,
  requestResource: RESOURCE,
  requestSubResource: "string",
  name: "string",
  namespace: "string",
  operation: "string",
  userInfo: { username: "string", uid: "string", groups: "list<string>", extra: "map<string, list<string>>" },
  dryRun: "bool",
  options: "dyn!",
};
