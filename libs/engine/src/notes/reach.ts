import { allows, type Payload, READ_RUNS_GRANT, type TracePointer } from '#contracts';
import { hasExpression, stepsWithin, type WorkflowDefinition } from '#definitions';
import { submitterOf } from '../kernel/authority.js';
import type { Node } from '../kernel/node.js';
import { isWithin, ROOT } from '../kernel/path.js';
import { present } from '../kernel/present.js';
import { lineageOf, nodeAt, parentOf, type Run } from '../kernel/run.js';
import { grantsOf, type Passage } from './passages.js';

/** What decides how far a task may read. It is a copy, since a cached run changes in place. */
export interface Reach {
  run: string;
  path: string;
  grants: string[] | undefined;
  /** Undefined if it has no grant to read its submitter's other runs. */
  submitter: string | undefined;
  /** The runs that started its own, the root first. */
  ancestors: string[];
  /** The roots of the trees of runs that count as its own: its root, and the runs that this is a rewind of. */
  roots: string[];
  /** The step of its own run that it may read within. */
  within: string;
  input: Payload;
  /** The task that gave it its work, if one did. */
  giver: string | undefined;
}

export const rootOf = ({ id, terms }: Run): string => terms.ancestors?.[0] ?? id;

export function reachOf(run: Run, attemptSeq: number): Reach {
  const attempt = present(run.attempts.get(attemptSeq), `attempt ${attemptSeq}`);
  const grants = grantsOf(run, attempt);
  const node = nodeAt(run, attempt.path);
  const isConfined = computesChecks(run.plan.workflow(run.name));
  return {
    run: run.id,
    path: attempt.path,
    grants,
    submitter: grants?.includes(READ_RUNS_GRANT) ? submitterOf(run) : undefined,
    ancestors: run.terms.ancestors ?? [],
    roots: [rootOf(run)],
    within: isConfined ? compartmentOf(run, node) : ROOT,
    input: node.input,
    giver: node.opening.actsFor,
  };
}

/** A held-out check that is made by an expression can stand in any other step's input or output. */
const computesChecks = ({ root }: WorkflowDefinition): boolean =>
  stepsWithin(root).some(
    (step) =>
      step.kind === 'verify' && step.checks?.some(({ check }) => hasExpression(JSON.stringify(check))),
  );

/** The nearest verified step around a task, or else its step of the workflow. */
function compartmentOf(run: Run, node: Node): string {
  const lineage = [...lineageOf(run, node)];
  return (lineage.find(({ step }) => step.kind === 'verify') ?? lineage.at(-2) ?? node).path;
}

/** What a task reads it can repeat, so a private run is open only to those that share its key's fate. */
export function reachesRun(reach: Reach, run: Run): boolean {
  if (run.id === reach.run) return true;
  // A shadow's work must never reach a real run.
  if (run.terms.shadowOf !== undefined) return false;
  if (run.erasedAt !== undefined || run.plan.definitions.some(computesChecks)) return false;
  if (reach.roots.includes(rootOf(run))) return true;
  return !run.terms.privacy && reach.submitter !== undefined && reach.submitter === submitterOf(run);
}

/** Why a task may not read this passage of a run that it reaches, if it may not. */
export function reasonToWithhold(
  reach: Reach,
  run: Run,
  { source, grants }: Passage,
  pointer?: TracePointer,
): string | undefined {
  const isOwnRun = run.id === reach.run;
  if (isOwnRun && source.node === reach.path) return undefined;
  if (isOwnRun && !isWithin(source.node, reach.within))
    return "This workflow's held-out checks are made from its data, so a task reads only within its own step.";
  const seat = openSeatAround(run, source.node);
  if (seat !== undefined && !(isOwnRun && isWithin(reach.path, seat)))
    return 'It is the work of a voter, and the vote is still open.';
  const hasGrants = grants ? grants.every((grant) => allows(reach.grants, grant)) : !reach.grants;
  if (
    hasGrants ||
    reach.submitter !== undefined ||
    (pointer && wasHandedOver(reach, run, source.node, pointer))
  )
    return undefined;
  return `${source.agent} worked with grants that this task lacks, and did not hand it this pointer.`;
}

/** A task that passes on a pointer to its own work could as well have passed on the work. */
function wasHandedOver(reach: Reach, run: Run, author: string, { $pointer }: TracePointer): boolean {
  const holdsIt = (payload: Payload | undefined): boolean =>
    payload?.text.includes(JSON.stringify($pointer)) ?? false;
  const isGiver = run.id === reach.run && reach.giver === author;
  return holdsIt(reach.input) && (isGiver || holdsIt(nodeAt(run, author).outcome?.output));
}

function openSeatAround(run: Run, path: string): string | undefined {
  for (const node of lineageOf(run, nodeAt(run, path))) {
    const parent = parentOf(run, node);
    if (parent?.step.kind === 'vote' && !parent.outcome) return node.path;
  }
  return undefined;
}
