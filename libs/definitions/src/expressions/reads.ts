import type { ASTNode } from '@marcbachmann/cel-js';
import { EVERY } from '../contracts/field-path.js';
import { COMPREHENSIONS } from './comprehensions.js';
import { isAccess, isOptional, parse, spelledOut } from './syntax.js';

/** A path that an expression follows, such as `['steps', 'triage', 'output', 'tags', '*']`. */
export interface Read {
  keys: string[];
  /** The expression allows for its absence, with `has()` or `.?`. */
  isGuarded: boolean;
}

/** For each variable that a macro binds, the path that it stands for, if it stands for one. */
type Locals = ReadonlyMap<string, string[] | undefined>;

const isNode = (part: unknown): part is ASTNode => typeof part === 'object' && part !== null && 'op' in part;

function keysOf(node: ASTNode, locals: Locals): string[] | undefined {
  if (node.op === 'id') return locals.has(node.args) ? locals.get(node.args) : [node.args];
  const owner = isAccess(node) ? keysOf(node.args[0], locals) : undefined;
  return isAccess(node) && owner ? [...owner, spelledOut(node.args[1]) ?? EVERY] : undefined;
}

/** The variable that a macro binds, what it is bound to, and the parts that see it. */
function bindingIn(
  node: ASTNode,
): { name: string; to: ASTNode; keys: string[]; bodies: ASTNode[] } | undefined {
  if (node.op !== 'rcall') return undefined;
  const [macro, range, [variable, ...rest]] = node.args;
  if (variable?.op !== 'id') return undefined;
  if (COMPREHENSIONS.has(macro)) return { name: variable.args, to: range, keys: [EVERY], bodies: rest };
  const [value, ...bodies] = rest;
  return macro === 'bind' && value ? { name: variable.args, to: value, keys: [], bodies } : undefined;
}

function* indexesIn(path: ASTNode): Iterable<ASTNode> {
  for (let node = path; isAccess(node); node = node.args[0]) if (isNode(node.args[1])) yield node.args[1];
}

function* readsOf(node: ASTNode, locals: Locals, isAsked = false): Iterable<Read> {
  const [keys, binding] = [keysOf(node, locals), bindingIn(node)];
  if (keys) {
    yield { keys, isGuarded: isAsked || isOptional(node) };
    for (const index of indexesIn(node)) yield* readsOf(index, locals);
  } else if (binding) {
    const source = keysOf(binding.to, locals);
    const inner = new Map(locals).set(binding.name, source && [...source, ...binding.keys]);
    yield* readsOf(binding.to, locals);
    for (const body of binding.bodies) yield* readsOf(body, inner);
  } else {
    const asks = node.op === 'call' && node.args[0] === 'has';
    for (const part of [node.args as unknown].flat(3).filter(isNode)) yield* readsOf(part, locals, asks);
  }
}

/** For an expression that compiles. A path that it asks about once counts as guarded throughout. */
export function readsIn(source: string): Read[] {
  const reads = [...readsOf(parse(source), new Map())];
  const guards = reads.filter(({ isGuarded }) => isGuarded);
  return reads.map(({ keys }) => ({
    keys,
    isGuarded: guards.some((guard) => guard.keys.every((key, at) => key === keys[at])),
  }));
}
