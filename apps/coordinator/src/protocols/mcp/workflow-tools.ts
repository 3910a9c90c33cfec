import type { Tool } from '@modelcontextprotocol/server';
import { isObject, type Json, type JsonObject, quoted } from '#contracts';
import type { Skill } from '#control';
import { invalid } from '../../http/checks.js';

/** A tool's arguments are always an object. So an input that may be anything else goes in the argument `input`. */
function wrapped({ input }: Skill): JsonObject | undefined {
  if (!isObject(input) || input.type === 'object') return undefined;
  return input.type === undefined && (input.properties ?? input.required) ? undefined : input;
}

export function workflowTool(skill: Skill): Tool {
  const { id: name, description = `Runs the workflow ${name}.`, input } = skill;
  return { name, description, inputSchema: { ...schemaOf(input, wrapped(skill)), type: 'object' } };
}

function schemaOf(input: Json | undefined, inner: JsonObject | undefined): JsonObject {
  if (!inner) return isObject(input) ? input : {};
  const { $schema, ...schema } = inner;
  const own = schema.$id === undefined ? (JSON.parse(JSON.stringify(schema), moveReference) as Json) : schema;
  return {
    ...($schema && { $schema }),
    properties: { input: own },
    required: ['input'],
    additionalProperties: false,
  };
}

/** A reference to a place in the input's schema follows it to where it now stands. */
const moveReference = (key: string, value: unknown): unknown =>
  key === '$ref' && typeof value === 'string' ? value.replace(/^#(?=\/|$)/, '#/properties/input') : value;

export function inputFor(skill: Skill, args: JsonObject): Json {
  if (!wrapped(skill)) return args;
  const stray = Object.keys(args).find((name) => name !== 'input');
  if (stray !== undefined)
    throw invalid(stray, `${skill.id} takes only the argument "input", and not ${quoted(stray)}.`);
  return args.input ?? null;
}
