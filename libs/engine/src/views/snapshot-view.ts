import { differences, formatTime, type Snapshot } from '#contracts';
import type { AttemptEnd, Node } from '../kernel/node.js';
import { isSetAside } from '../kernel/path.js';
import { attemptsOf, nodeAt, nodesOf, type Run } from '../kernel/run.js';
import { isHeldOut } from '../patterns/verify.js';
import { lensOf, shownDeclaration } from './run-view.js';

type Given = Pick<AttemptEnd, 'at' | 'worldModel' | 'declaration'> & {
  agent: string;
  from?: string | undefined;
  isOutput: boolean;
};

/** Each result that an agent gave, oldest first. Those of verifiers are held out. */
export function snapshotsOf(run: Run): Snapshot[] {
  const given = attemptsOf(run).flatMap(({ path, terms, end }): [Node, Given][] => {
    const isOutput = end?.outcome === 'completed' || end?.outcome === 'handed-off';
    return end && (isOutput || end.worldModel)
      ? [[nodeAt(run, path), { ...end, agent: terms.agent, isOutput }]]
      : [];
  });
  const kept = nodesOf(run).flatMap((node): [Node, Given][] =>
    node.reuse && node.step.kind === 'task'
      ? [[node, { ...node.reuse, at: node.openedAt, agent: node.step.agent, isOutput: true }]]
      : [],
  );
  return [...kept, ...given]
    .filter(([{ path }]) => !isHeldOut(path))
    .sort(([, one], [, other]) => one.at - other.at)
    .map(([node, result]) => snapshotOf(run, node, result));
}

function snapshotOf(
  run: Run,
  node: Node,
  { agent, at, worldModel, declaration, from, isOutput }: Given,
): Snapshot {
  const lens = lensOf(run);
  const { path } = node;
  const payload = isOutput ? (node.outcome ?? node.held)?.output : undefined;
  const [input, output] = [lens.value(node.input), payload && lens.value(payload)];
  return {
    path,
    agent,
    at: formatTime(at),
    input,
    output,
    differences: payload && differences(input, output),
    worldModel: worldModel && (lens.value(worldModel) as Snapshot['worldModel']),
    declaration: shownDeclaration(lens, path, declaration),
    counts: isOutput && !isSetAside(path),
    keptFrom: from,
  };
}
