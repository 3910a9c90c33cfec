import type { Node } from '../kernel/node.js';
import { isSetAside, parentPath, ROOT } from '../kernel/path.js';
import { dependentsOf } from '../kernel/redo.js';
import { lineageOf, nodesOf, parentOf, type Run } from '../kernel/run.js';

/** Their children don't build on each other, except where one's input or briefing says so. */
const SIDE_BY_SIDE = new Set(['forEach', 'vote', 'round']);

/** How far a change to some steps reaches. */
export interface Reach {
  /** Steps that are done again, with all within them. */
  changed: Set<string>;
  /** Steps around a change. They run again, but what else is within them can be kept. */
  around: Set<string>;
}

export const currentNodes = (run: Run): Node[] => nodesOf(run).filter(({ path }) => !isSetAside(path));

/** `passed` are child runs that hold a change: what follows from them changes, and they themselves only in part. */
export function reachOf(run: Run, targets: Node[], passed: Node[]): Reach {
  const children = groupByParent(run);
  const reach: Reach = {
    changed: new Set(targets.map(({ path }) => path)),
    around: new Set(passed.map(({ path }) => path)),
  };
  const seen = new Set<string>();
  for (const start of [...targets, ...passed]) {
    for (const node of lineageOf(run, start)) {
      const parent = parentOf(run, node);
      if (!parent || seen.has(node.path)) break;
      seen.add(node.path);
      reach.around.add(parent.path);
      for (const follower of followersOf(run, node, parent, children.get(parent.path) ?? []))
        reach.changed.add(follower.path);
    }
  }
  return reach;
}

function groupByParent(run: Run): Map<string, Node[]> {
  const groups = new Map<string, Node[]>();
  for (const node of currentNodes(run).filter(({ path }) => path !== ROOT)) {
    const siblings = groups.get(parentPath(node.path)) ?? [];
    siblings.push(node);
    groups.set(parentPath(node.path), siblings);
  }
  return groups;
}

function followersOf(run: Run, node: Node, parent: Node, siblings: Node[]): Node[] {
  if (SIDE_BY_SIDE.has(parent.step.kind)) return [];
  // An approval was for the work as it was.
  if (parent.step.kind === 'critical') return siblings.filter(({ path }) => path !== node.path);
  // A compensation is no member of its graph.
  if (parent.step.kind === 'graph')
    return node.step.kind === 'compensation' ? [] : dependentsOf(run, [node]).slice(1);
  return siblings.filter(({ openedSeq }) => openedSeq > node.lastSeq);
}
