import { EMPTY_CATALOG, withDefinitions } from '../catalog.js';
import { inspectDefinitions } from '../check-definitions.js';
import { accepted, parse, refused } from '../definitions.fixture.js';

export const STRING = { type: 'string' };
export const open = (properties) => ({ type: 'object', properties });
export const closed = (properties) => ({ ...open(properties), additionalProperties: false });

export const contract = (reference, rest = {}) => {
  const [name, version] = reference.split('@');
  return { kind: 'Contract', name, version, ...rest };
};
export const agent = (name, serves?, rest = {}) => ({ kind: 'Agent', name, serves, ...rest });
export const workflow = (steps, rest = {}) => ({ kind: 'Workflow', name: 'flow', steps, ...rest });

/** A namespace that documents are applied to, in turn. */
export class Registry {
  catalog = EMPTY_CATALOG;
  circumstances: object = { nowMs: Date.parse('2030-01-01'), hasEncryptionKey: true, wantsAdvice: true };

  constructor(...documents) {
    this.apply(...documents);
  }

  inspect(text: string) {
    return inspectDefinitions(accepted(parse(text)), this.catalog, 'default', this.circumstances);
  }

  /** Gives the warnings' messages. */
  apply(...documents): string[] {
    const { definitions, warnings } = accepted(this.inspect(JSON.stringify(documents)));
    this.catalog = withDefinitions(this.catalog, definitions);
    return warnings.map(({ message }) => message);
  }

  /** Gives the mistakes' messages. */
  refuse(...documents): string[] {
    return refused(this.inspect(JSON.stringify(documents))).details.errors.map(({ message }) => message);
  }
}

/** Matches a list with just one message for each of these parts. */
export const saying = (...parts: string[]) => parts.map((part) => expect.stringContaining(part));
