import rule from "./no-passwords.ts";

export default { ...rule, onError: "admit" };
