import type { FastifyServerOptions } from "fastify";

function noCompiler(): never {
  throw new Error("a route has a schema, and this server compiles none");
}

/** No route has a schema. Unless it is given compilers, fastify loads Ajv and a serializer all the same. */
export const WITHOUT_SCHEMAS = {
  schemaController: { compilersFactory: { buildValidator: noCompiler, buildSerializer: noCompiler } },
} satisfies FastifyServerOptions;
