import { didYouMean } from '#contracts';
import { type Field, map, read, type Reader } from '#definitions';
import type { Environment } from '#service';

/** With these, an agent could read and answer the tasks of others. */
const WITHHELD = ['MUSTER_AMQP_URL', 'MUSTER_REDIS_URL'];
/** A shorter value is hardly a secret, and would turn up in ordinary text. */
const MIN_SECRET_LENGTH = 8;

const NAME = /^[A-Za-z_]\w{0,254}$/;

/** Its messages never repeat a wrong name, which may be a secret that was put in its place. */
export const variableName: Reader<string> = (field) => {
  const name = typeof field.value === 'string' && NAME.test(field.value) ? field.value : '';
  if (!name) field.report("Expected a variable's name, such as API_KEY, without $ or a value.");
  if (WITHHELD.includes(name.toUpperCase()))
    field.report(`${name} is the gateway's own, and is never passed on.`);
  return name;
};

/** One agent's way to the gateway's environment. It remembers what it gave out, to keep that out of the trace. */
export class Variables {
  readonly #env: Environment;
  readonly #namesByValue = new Map<string, string>();

  constructor(env: Environment) {
    this.#env = env;
  }

  get searchPath(): string | undefined {
    return this.#env.PATH;
  }

  take(name: string): string | undefined {
    const value = Object.hasOwn(this.#env, name) ? this.#env[name] : undefined;
    if (value && value.length >= MIN_SECRET_LENGTH) this.#namesByValue.set(value, name);
    return value;
  }

  /** Reads text, or `{ env: NAME, prefix? }` for a variable that must be set. Empty after a mistake. */
  readonly text: Reader<string> = (field) => {
    if (field.isMap) {
      return map((keys) => {
        const prefix = keys.optional('prefix', read.text) ?? '';
        const value = keys.required('env', (name) => this.#required(name));
        return value && prefix + value;
      })(field);
    }
    return typeof field.value === 'string' && field.value
      ? field.value
      : field.expected('text, or { env: NAME }', '');
  };

  /** Writes `$NAME` for each value that was given out. */
  hide(text: string): string {
    const longestFirst = [...this.#namesByValue].sort(([a], [b]) => b.length - a.length);
    return longestFirst.reduce((hidden, [value, name]) => hidden.replaceAll(value, () => `$${name}`), text);
  }

  #required(field: Field): string {
    const name = variableName(field);
    const value = this.take(name) ?? '';
    if (name && !value) {
      const others = Object.keys(this.#env).filter((other) => other !== name);
      field.report(`${name} is not set in the gateway's environment.${didYouMean(name, others)}`);
    }
    return value;
  }
}
