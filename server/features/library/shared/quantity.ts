import { amountOf, z } from "../../../api.ts";

export const positiveQuantity = z
  .union([z.string(), z.number()])
  .transform(String)
  .refine((text) => amountOf(text) > 0, { error: "expected a quantity above zero, such as 100m or 128Mi" });
