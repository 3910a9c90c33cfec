import { useMemo, useState } from 'react';
import type { OutlineStep, Phase, PhaseKind, RunTiming, StepTiming } from '#contracts';
import { PHASE_KINDS } from '#contracts/readings';
import { Empty, Loaded, percent, span, type Tone, TONE_OF } from '../../ui/index.js';
import { Rows } from './rows.js';
import { StepLink, useReading, useRun } from './run-context.js';
import { nameOf, type StepTree } from './step-tree.js';
import { Marks } from './words.js';
import './timeline.css';

const PHASES: Record<PhaseKind, [string, Tone]> = {
  agent: ['Agent at work', 'busy'],
  childRun: ['Child run', 'busy'],
  dependency: ['Waiting for other steps', 'plain'],
  gate: ['Held at a gate', 'warn'],
  broker: ['In the queue', 'plain'],
  unclaimed: ['Not yet taken', 'plain'],
  backoff: ['Waiting to retry', 'bad'],
  person: ['Waiting for a person', 'warn'],
  wait: ['Timer or signal', 'frozen'],
  frozen: ['Frozen', 'frozen'],
};
const TICKS = [0, 0.25, 0.5, 0.75, 1];

interface Lane {
  step: OutlineStep;
  phases: Phase[];
  whole: Omit<Phase, 'kind'>;
  critical: Phase[];
}

function lanesOf({ run, steps, criticalPath, createdAt, durationMs }: RunTiming, tree: StepTree): Lane[] {
  const since = (time: string): number => Date.parse(time) - Date.parse(createdAt);
  const timings = new Map<string | undefined, StepTiming>(steps.map((step) => [step.action, step]));
  const lanes = tree.outline.steps.flatMap((step): Lane[] => {
    const { openedAt, closedAt, phases = [] } = timings.get(step.action) ?? {};
    if (!openedAt) return [];
    const whole = { fromMs: since(openedAt), toMs: closedAt ? since(closedAt) : durationMs };
    return [{ step, phases, whole, critical: [] }];
  });
  const byAction = new Map(lanes.map((lane) => [lane.step.action, lane]));
  const starters = new Map(lanes.flatMap((lane) => (lane.step.childRun ? [[lane.step.path, lane]] : [])));
  // Time within a child run counts for the step that started it.
  const starterOf = (path: string): Lane | undefined =>
    starters.get(path) ?? (path.includes('/') ? starterOf(path.slice(0, path.lastIndexOf('/'))) : undefined);
  for (const phase of criticalPath)
    (phase.run === run ? byAction.get(phase.action) : starterOf(phase.path))?.critical.push(phase);
  return lanes;
}

const Swatch = ({ kind }: { kind: PhaseKind }) => (
  <span className="run-phase" data-kind={kind} data-tone={PHASES[kind][1]} />
);

function Legend({ timing: { split, steps, durationMs } }: { timing: RunTiming }) {
  const kinds = useMemo(
    () => new Set(steps.flatMap(({ phases }) => phases.map(({ kind }) => kind))),
    [steps],
  );
  const msOf = (kind: PhaseKind): number => split[`${kind}Ms`];
  return (
    <ul className="run-legend" aria-label="Where the time went">
      {PHASE_KINDS.filter((kind) => kinds.has(kind) || msOf(kind) > 0)
        .sort((one, other) => msOf(other) - msOf(one))
        .map((kind) => (
          <li key={kind}>
            <Swatch kind={kind} /> {PHASES[kind][0]}{' '}
            {msOf(kind) > 0 && (
              <strong>
                {span(msOf(kind))} ({percent(msOf(kind) / durationMs)})
              </strong>
            )}
          </li>
        ))}
    </ul>
  );
}

function LaneRow({ lane: { step, phases, whole, critical }, totalMs }: { lane: Lane; totalMs: number }) {
  const { tree } = useRun();
  const { path, parent, marks } = step;
  const place = ({ fromMs, toMs }: Lane['whole']) => ({
    left: `${(fromMs / totalMs) * 100}%`,
    width: `${((toMs - fromMs) / totalMs) * 100}%`,
  });
  const inWords = ({ kind, fromMs, toMs }: Phase): string => `${PHASES[kind][0]}: ${span(toMs - fromMs)}`;
  return (
    <StepLink step={path} className="run-row run-lane">
      <span className="run-lane-name" style={{ paddingLeft: tree.around(step).length * 12 }} title={path}>
        <span className="run-dot" data-tone={TONE_OF[step.state]} />
        <span className="unseen">{parent}</span>
        <span className="run-cut">{nameOf(step)}</span>
        <Marks marks={marks?.filter((mark) => mark === 'drift' || mark === 'watch')} />
      </span>
      <span className="run-track">
        <span className="run-extent" style={place(whole)} />
        {phases.map((phase) => (
          <span
            key={phase.fromMs}
            className="run-phase"
            data-kind={phase.kind}
            data-tone={PHASES[phase.kind][1]}
            style={place(phase)}
            title={inWords(phase)}
          />
        ))}
        {critical.map((phase) => (
          <span key={phase.fromMs} className="run-critical" style={place(phase)} />
        ))}
      </span>
      <span className="run-lane-time muted">
        {step.state === 'skipped' ? 'skipped' : span(whole.toMs - whole.fromMs)}
      </span>
      <span className="unseen">
        {[step.state, ...phases.map(inWords)].join(', ')}
        {critical.length > 0 && ', on the critical path'}
      </span>
    </StepLink>
  );
}

function Lanes({ timing }: { timing: RunTiming }) {
  const { tree } = useRun();
  const [isCriticalOnly, setCriticalOnly] = useState(false);
  const all = useMemo(() => lanesOf(timing, tree), [timing, tree]);
  const lanes = isCriticalOnly ? all.filter(({ critical }) => critical.length > 0) : all;
  const totalMs = Math.max(1, timing.durationMs);
  if (all.length === 0) return <Empty title="No step has begun">The timeline fills as the run goes.</Empty>;
  const axis = (
    <div className="run-lane muted">
      <span>Step</span>
      <span className="run-axis">
        {TICKS.map((share) => (
          <span key={share}>{share ? span(share * totalMs) : 0}</span>
        ))}
      </span>
    </div>
  );
  return (
    <>
      <div className="run-toolbar">
        <p className="muted">
          <span className="run-critical" /> The critical path is what the run was waiting for at each moment.
        </p>
        <label className="row">
          <input type="checkbox" checked={isCriticalOnly} onChange={() => setCriticalOnly(!isCriticalOnly)} />
          Critical path only
        </label>
      </div>
      <Legend timing={timing} />
      <Rows label="Timeline" rows={lanes} height={30} head={axis}>
        {(lane) => <LaneRow lane={lane} totalMs={totalMs} />}
      </Rows>
    </>
  );
}

export const Timeline = () => (
  <Loaded query={useReading<RunTiming>('timing')} what="the timeline">
    {(timing) => <Lanes timing={timing} />}
  </Loaded>
);
