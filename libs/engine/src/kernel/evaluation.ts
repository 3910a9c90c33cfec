import {
  type Json,
  type JsonObject,
  Payload,
  type PayloadLimits,
  PAYLOADS_PER_JOIN,
  Refusal,
  type Rule,
} from '#contracts';
import { evaluate, type Names, type Template } from '#definitions';
import { linksOf } from '../patterns/graph.js';
import { patternOf } from '../patterns/index.js';
import type { View } from '../patterns/pattern.js';
import { latestClosed } from './generations.js';
import type { Node } from './node.js';
import { childPath, keyOf, parentPath, ROOT } from './path.js';
import { nodeAt, type Run } from './run.js';

export const viewOf = (run: Run, node: Node): View => ({
  node,
  child: (key) => run.nodes.get(childPath(node.path, key)),
});

/** Evaluates templates in the place of one node, which need not be open yet, and notes what they read. */
export class Evaluation implements Names {
  private readonly paths = new Set<string>();
  private readonly handedOut: Payload[] = [];

  constructor(
    private readonly run: Run,
    private readonly path: string,
    private readonly limits: PayloadLimits,
  ) {}

  /** The nodes whose results were read. */
  get reads(): string[] | undefined {
    return this.paths.size > 0 ? [...this.paths] : undefined;
  }

  /** Throws a refusal. A value that is passed on whole stays the same payload, and so is stored once. */
  payload(template: Template, what: string): Payload {
    const value = evaluate(template, this);
    return this.handedOut.find((payload) => payload.holds(value)) ?? checked(value, what, this.limits);
  }

  /** Throws a refusal. A number stands for its digits. */
  text(template: Template, what: string, rule: Rule): string {
    const { value } = this.payload(template, what);
    const text = typeof value === 'number' ? String(value) : value;
    if (typeof text === 'string' && rule.accepts(text)) return text;
    throw new Refusal('expression-error', `${what} must give ${rule.expected}.`);
  }

  /** Whether this is a payload that the run holds already. */
  passedOn(payload: Payload): boolean {
    return this.handedOut.includes(payload);
  }

  variable(name: string): Json | undefined {
    if (name === 'input') return this.handOut(this.run.terms.input);
    if (name === 'run') return { id: this.run.id };
    for (const path of this.places()) {
      const value =
        name === 'output' ? this.handOut(this.run.nodes.get(path)?.outcome?.output) : this.given(name, path);
      if (value !== undefined) return value;
    }
    return undefined;
  }

  step(name: string): JsonObject | undefined {
    for (const path of this.places()) {
      const owner = this.run.nodes.get(path)?.step;
      if (owner?.kind !== 'graph' || !linksOf(owner).has(name)) continue;
      const node = latestClosed(this.run, childPath(path, name));
      this.paths.add(node?.path ?? childPath(path, name));
      const outcome = node?.outcome;
      return {
        state: outcome?.state ?? 'pending',
        output: this.handOut(outcome?.output) ?? null,
        error: outcome?.error ? { ...outcome.error } : null,
      };
    }
    return undefined;
  }

  /** What the parent of the node at this path gives it. */
  private given(name: string, path: string): Json | undefined {
    if (path === ROOT) return undefined;
    const parent = nodeAt(this.run, parentPath(path));
    if (name === 'previous' && parent.step.kind === 'loop' && keyOf(path) !== '1')
      this.paths.add(childPath(parent.path, String(Number(keyOf(path)) - 1)));
    return patternOf(parent.step)?.variable?.(name, keyOf(path), viewOf(this.run, parent));
  }

  /** From the innermost to the root. */
  private *places(): Generator<string> {
    for (
      let path = this.path;
      path !== ROOT;
      path = this.run.nodes.get(path)?.opening.within ?? parentPath(path)
    )
      yield path;
    yield ROOT;
  }

  private handOut(payload: Payload | undefined): Json | undefined {
    if (payload) this.handedOut.push(payload);
    return payload?.value;
  }
}

/** For what the run itself puts together, which may be larger than any one agent can hand in. Throws a refusal. */
export function checked(
  value: Json,
  what: string,
  { maxPayloadBytes, maxPayloadDepth }: PayloadLimits,
): Payload {
  const payload = Payload.check(value, what, {
    maxPayloadBytes: PAYLOADS_PER_JOIN * maxPayloadBytes,
    maxPayloadDepth,
  });
  if (payload instanceof Refusal) throw payload;
  return payload;
}
