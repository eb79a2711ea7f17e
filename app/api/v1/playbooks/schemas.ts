import * as z from "zod";

export const playbookSchema = z.object({
  id: z.string(),
  title: z.string(),
  kind: z.string().nullable(),
  description: z.string(),
  revision: z.string(),
  problem: z.string().nullable().describe("Why the latest edit is not the one in use."),
  params_schema: z.looseObject({}).describe("The inputs, as JSON Schema."),
  schema_digest: z.string(),
  graph: z.string().describe("Mermaid source."),
  triggers: z.array(z.object({ id: z.string(), kind: z.string() })),
});
