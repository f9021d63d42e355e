import { CARRIED_PATH, type RuleSource } from "../ruleset/source.ts";
import { fieldsOf, textOf } from "../support/json.ts";
import { isLeaders } from "./audit-route.ts";
import { HttpError } from "./transport/http-error.ts";
import type { Listener } from "./transport/listener.ts";

/** Gives the leader the requests that are kept for it. It is no POST, since those keep a stopping replica from closing. */
export function addCarriedRoute({ app }: Listener, sources: readonly RuleSource[], leafKey: () => string | undefined) {
  app.get(CARRIED_PATH, ({ query }, reply) => {
    const { leader, done } = fieldsOf(query);
    if (!isLeaders(query, leafKey())) throw new HttpError(401, "this needs the leader's token");
    const outbox = sources.find((source) => source.outbox)?.outbox;
    if (!outbox) throw new HttpError(404, "this replica keeps no requests");
    void reply.type("application/json").send(outbox.collect(String(leader), textOf(done)?.split(",") ?? []));
  });
}
