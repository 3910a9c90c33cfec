import { type ContractView, messageOf, TaskError } from '#contracts';
import type { Task } from '#worker';
import type { Schema, StandardSchema } from './schema-types.js';

/** The keys of a Contract document. `muster dev`, `muster check` and `muster apply --agents` register it. */
export interface AgentContract<In extends Schema = Schema, Out extends Schema = Schema> extends Pick<
  ContractView,
  'description' | 'financial' | 'declaration' | 'sensitive' | 'deprecated'
> {
  /** Such as `ticket.triage`. */
  name: string;
  /** Such as `1.0.0`. Once it is registered, a change to anything but its description or deprecation needs a new one. */
  version: string;
  /** JSON Schema or a Standard Schema. The latter also parses the input, so `run` sees its defaults and transforms. */
  input?: In;
  /** JSON Schema or a Standard Schema. Only what JSON Schema can say of it is checked. */
  output?: Out;
}

type Run = (input: unknown, task: Task) => unknown;

/** ArkType's schemas are functions. */
const standardOf = (schema: Schema | undefined): StandardSchema['~standard'] | undefined =>
  (schema as Partial<StandardSchema> | null | undefined)?.['~standard'];

/** Both sides describe the value as it travels, which is what a Standard Schema calls its input. */
function jsonSchemaOf(contract: AgentContract, side: 'input' | 'output'): Schema | undefined {
  const schema = contract[side];
  const standard = standardOf(schema);
  const refuse = (cause: string): never => {
    throw new TypeError(`The ${side} of the contract ${JSON.stringify(contract.name)} ${cause}`);
  };
  if (typeof schema === 'function' && !standard) return refuse('is a function, and not a schema.');
  // What Zod's `toJSONSchema` gives is plain JSON already, though it also bears the standard's mark.
  if (!standard || (typeof schema === 'object' && '$schema' in schema)) return schema;
  if (!standard.jsonSchema)
    return refuse(
      `is a ${standard.vendor} schema that yields no JSON Schema. Convert it, or use Zod 4.2 or later.`,
    );
  try {
    return standard.jsonSchema.input({ target: 'draft-2020-12' });
  } catch (error) {
    return refuse(`can't be written as JSON Schema: ${messageOf(error)}`);
  }
}

function parsingFirst(run: Run, { name, version, input: schema }: AgentContract): Run {
  const standard = standardOf(schema);
  if (!standard?.validate) return run;
  return async (input, task) => {
    const result = (await standard.validate?.(input)) ?? { value: input };
    if (!result.issues) return run(result.value, task);
    const { path = [], message = 'is not valid' } = result.issues[0] ?? {};
    const place = ['input', ...path.map((part) => String(typeof part === 'object' ? part.key : part))].join(
      '.',
    );
    throw new TaskError(`The input does not fit ${name}@${version}: ${place}: ${message}`, {
      code: 'contract-breach',
      retryable: false,
    });
  };
}

/** The contract in plain JSON, and the handler that keeps to it. Throws a TypeError for a schema that yields none. */
export const bindContract = (contract: AgentContract, run: Run): { contract: AgentContract; run: Run } => ({
  contract: { ...contract, input: jsonSchemaOf(contract, 'input'), output: jsonSchemaOf(contract, 'output') },
  run: parsingFirst(run, contract),
});
