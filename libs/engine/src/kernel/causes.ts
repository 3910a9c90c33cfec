import { linksOf } from '../patterns/graph.js';
import type { DataOf } from './events.js';
import type { Node } from './node.js';
import { childPath, keyOf, parentPath, ROOT } from './path.js';
import { lineageOf, parentOf, type Run } from './run.js';

/**
 * The steps that a step's input was made from, nearest first: what it and the steps around it read, what those read,
 * and all within them. With `needs`, also those that it only had to wait for. It costs only as much as is taken from it.
 */
export function* causesOf(run: Run, start: Node, following: 'reads' | 'needs'): Generator<Node> {
  const paths = new Set([start.path, parentPath(start.path)]);
  const surrounding = new Set<string>();
  const add = (more: string[] = []): void => more.forEach((path) => paths.add(path));
  for (const path of paths) {
    const node = run.nodes.get(path);
    if (!node) continue;
    yield node;
    add(partsOf(run, node));
    for (const outer of lineageOf(run, node)) {
      if (surrounding.has(outer.path)) break;
      surrounding.add(outer.path);
      add(outer.opening.reads);
      if (following === 'needs') add(needsOf(run, outer));
    }
  }
}

function partsOf(run: Run, { path, step, outcome, opened }: Node): string[] | undefined {
  // Steps that run side by side owe nothing to each other, until their results are put together.
  if (opened === 0 || (!outcome && (step.kind === 'graph' || step.kind === 'forEach'))) return undefined;
  if (step.kind === 'graph' && step.output !== undefined) return (outcome as DataOf<'step-closed'>).reads;
  return childrenIn(run).get(path);
}

function needsOf(run: Run, node: Node): string[] | undefined {
  const parent = parentOf(run, node);
  if (parent?.step.kind !== 'graph') return undefined;
  const needs = linksOf(parent.step).get(keyOf(node.path))?.member.needs;
  return needs?.map((need) => childPath(parent.path, need));
}

const knownChildren = new WeakMap<Run, { seq: number; children: Map<string, string[]> }>();

/** Kept until the run changes, since one run can have thousands of reviews to show. */
function childrenIn(run: Run): Map<string, string[]> {
  const known = knownChildren.get(run);
  if (known?.seq === run.seq) return known.children;
  const children = new Map<string, string[]>();
  for (const path of run.nodes.keys()) {
    const siblings = children.get(parentPath(path)) ?? [];
    if (path !== ROOT) siblings.push(path);
    children.set(parentPath(path), siblings);
  }
  knownChildren.set(run, { seq: run.seq, children });
  return children;
}
