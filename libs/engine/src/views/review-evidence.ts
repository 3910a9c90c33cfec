import type { ReviewEvidence, ReviewView, WorldModel } from '#contracts';
import { causesOf } from '../kernel/causes.js';
import type { Node } from '../kernel/node.js';
import { isSetAside } from '../kernel/path.js';
import { latestAttempt, type Run } from '../kernel/run.js';
import { isHeldOut } from '../patterns/verify.js';
import type { Lens } from '../privacy/veil.js';
import { shownDeclaration } from './run-view.js';

const MAX_EVIDENCE = 20;
const MAX_STEPS_FOLLOWED = 500;

/** The results that a review's value was made from. Those of verifiers are held out. */
export function evidenceFor(
  run: Run,
  review: Node,
  lens: Lens,
): Pick<ReviewView, 'evidence' | 'evidenceCut'> {
  const evidence: ReviewEvidence[] = [];
  let followed = 0;
  for (const node of causesOf(run, review, 'reads')) {
    const isResult = isWork(node) && !isHeldOut(node.path) && !isSetAside(node.path);
    followed += 1;
    if (followed > MAX_STEPS_FOLLOWED || (isResult && evidence.length === MAX_EVIDENCE))
      return { evidence, evidenceCut: true };
    if (isResult) evidence.push(evidenceIn(run, node, lens));
  }
  return { evidence };
}

const isWork = ({ step, outcome }: Node): boolean =>
  (step.kind === 'task' || step.kind === 'child') && outcome?.state !== 'skipped';

function evidenceIn(run: Run, node: Node, lens: Lens): ReviewEvidence {
  const { path, step, reuse, child, skewMs } = node;
  const attempt = latestAttempt(run, node);
  const { worldModel, declaration } = reuse ?? attempt?.end ?? {};
  return {
    path,
    // What a person supplied is no agent's.
    agent: step.kind === 'task' && !reuse?.isSupplied ? step.agent : undefined,
    run: child?.run ?? reuse?.from,
    worldModel: worldModel && (lens.value(worldModel) as WorldModel),
    declaration: shownDeclaration(lens, path, declaration),
    receipt: attempt && { sent: attempt.terms.hash, received: attempt.ack?.hash ?? attempt.end?.hash },
    drifts: node.drifts?.map(({ name, believed, current }) => ({ name, believed, current })),
    skewMs,
  };
}
