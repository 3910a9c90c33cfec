import type { OutlineStep, WaitReason } from '#contracts';
import { Canvas } from '../../ui/graph/canvas.js';
import { span, StateBadge, TONE_OF } from '../../ui/index.js';
import { StepLink, useRun } from './run-context.js';
import { nameOf, type StepTree } from './step-tree.js';
import { TallyBar, tallyInWords } from './tally.js';
import { doerOf, Marks } from './words.js';
import './graph.css';

const SIZE = { width: 256, height: 56, line: 22 };

const WAITS: Record<WaitReason, string> = {
  start: 'Waits for its start',
  'run-concurrency': 'Waits for its turn',
  gate: "Held at its agent's gate",
  queue: 'Waits for an instance',
  agent: 'Its agent is working',
  backoff: 'Waits to be tried again',
  timer: 'Waits for a timer',
  signal: 'Waits for a signal',
  review: 'Waits for a person',
  'child-run': 'Waits for its child run',
  thread: 'Waits for its thread',
  freeze: 'Its agent is frozen',
};

/** A workflow of one step would be one box, so up to this many of its parts are drawn too. */
const MOST_UNFOLDED = 24;
const TAKES_TURNS = new Set(['crew', 'cycle', 'loop']);

function boxOf(tree: StepTree, step: OutlineStep, isAround: boolean) {
  const [core, state, marks] = [tree.coreOf(step), tree.stateOf(step), tree.marksWithin(step)];
  const tally = tree.tallyOf(core);
  const waits = tree.within(step).flatMap(({ wait }) => wait?.reason ?? []);
  const wait = waits.includes('review') ? 'review' : waits[0];
  const note = wait ? WAITS[wait] : state === 'canceled' ? undefined : step.errorCode;
  const lines = [tally.length > 0, note, marks.length > 0].filter(Boolean).length;
  const content = (
    <StepLink
      step={step.path}
      className="run-node"
      data-tone={TONE_OF[state]}
      data-state={state}
      data-around={isAround || undefined}
      draggable={false}
    >
      <span>
        <strong title={step.path}>{nameOf(step)}</strong> <StateBadge state={state} />
      </span>
      <span className="muted">
        <span title={doerOf(core)}>{doerOf(core)}</span>{' '}
        {step.durationMs !== undefined && state !== 'skipped' && span(step.durationMs)}
      </span>
      {tally.length > 0 && (
        <span className="run-node-tally muted" title={tallyInWords(tally)}>
          <span>{tallyInWords(tally)}</span>
          <TallyBar tally={tally} />
        </span>
      )}
      {note && <span className="run-node-note">{note}</span>}
      {marks.length > 0 && (
        <span className="run-node-marks">
          <Marks marks={marks} />
        </span>
      )}
    </StepLink>
  );
  return { id: step.path, width: SIZE.width, height: SIZE.height + lines * SIZE.line, content };
}

function drawingOf(tree: StepTree) {
  const steps = tree.partsOf();
  const arrows = steps.flatMap(({ path, needs = [], conditional }) =>
    needs.map((need) => ({ from: need, to: path, isDashed: conditional })),
  );
  // A generation that was set aside, such as `quote~1`, leads to the step that took its place.
  for (const { path } of steps) {
    const successor = path.includes('~') ? tree.at(path.slice(0, path.indexOf('~'))) : undefined;
    if (successor) arrows.push({ from: path, to: successor.path, isDashed: true });
  }
  const [lone] = steps;
  if (!lone || steps.length > 1) return { steps, arrows };
  const core = tree.coreOf(lone);
  const parts = tree.partsOf(core);
  if (core.kind === 'forEach' || parts.length > MOST_UNFOLDED) return { steps, arrows };
  const before = (index: number) => (TAKES_TURNS.has(core.kind) ? parts[index - 1] : undefined) ?? lone;
  return {
    steps: [lone, ...parts],
    arrows: parts.map(({ path }, index) => ({ from: before(index).path, to: path })),
  };
}

export function Graph() {
  const { tree, selected } = useRun();
  const { steps, arrows } = drawingOf(tree);
  const chosen = tree.at(selected);
  const nearest = chosen && [...tree.around(chosen), chosen].findLast((step) => steps.includes(step));
  return (
    <Canvas
      label="The run's steps"
      boxes={steps.map((step) => boxOf(tree, step, step === nearest))}
      arrows={arrows}
      startAt={(nearest ?? steps.find(({ durationMs }) => durationMs === undefined))?.path}
    />
  );
}
