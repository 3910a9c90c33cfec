import { eventsOf, type TracedNode } from '../traced-node.js';
import { isCompleted, isSame, type Rules } from './rules.js';

const hasTasks = ({ attempt, children }: TracedNode): boolean =>
  attempt !== undefined || children.some(hasTasks);

export const seam: Rules<'script'> = {
  closes(node) {
    const [, name] = /steps\.(\w+)/.exec(JSON.stringify(node.step.input ?? '')) ?? [];
    const source = node.parent?.children.findLast(({ key, end }) => key === name && end);
    if (!source || !isCompleted(source) || !hasTasks(source)) return undefined;
    const snapshots = eventsOf(node, 'seam-crossed').map(({ data }) => data.snapshot.value);
    return (
      !isSame(snapshots, [source.end?.output ?? null]) &&
      `has the snapshots ${JSON.stringify(snapshots)} of ${source.key}`
    );
  },
};
