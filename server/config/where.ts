import { z } from "zod";

export const labelSelector = z.strictObject({
  matchLabels: z.record(z.string(), z.string()).optional(),
  matchExpressions: z
    .array(
      z
        .strictObject({
          key: z.string().min(1),
          operator: z.enum(["In", "NotIn", "Exists", "DoesNotExist"]),
          values: z.array(z.string()).optional(),
        })
        .refine(
          ({ operator, values = [] }) => operator.endsWith("In") === values.length > 0,
          "In and NotIn need values, and Exists and DoesNotExist take none",
        ),
    )
    .optional(),
});

const anyOf = (item = z.string().min(1)) => z.array(item).min(1).optional();

/** The writes that an override or an exception is for. A write must match every key, and any item of a list. */
export const whereSchema = z.strictObject({
  namespaces: anyOf(z.string().regex(/^[-a-z0-9*]+$/, "expected the name of a namespace, in which * is any text")),
  names: anyOf(),
  users: anyOf(),
  kinds: anyOf(),
  groups: anyOf(),
  namespaceLabels: labelSelector.optional(),
  labels: labelSelector.optional(),
  roles: anyOf(
    z.string().regex(/^[-a-z0-9]+:./, "expected NAMESPACE:NAME. For a ClusterRoleBinding, use clusterRoles"),
  ),
  clusterRoles: anyOf(),
  containers: anyOf(),
  images: anyOf(),
});

export type Where = z.output<typeof whereSchema>;

/** Such a `where` is for some of a write's violations, and not for the whole write. */
export const namesContainers = (where?: Where) => Boolean(where?.containers ?? where?.images);

export const namesRoles = (where?: Where) => Boolean(where?.roles ?? where?.clusterRoles);
