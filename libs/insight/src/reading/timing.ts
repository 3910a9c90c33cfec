import { formatTime, type Phase, type Prerequisite, type RunTiming, type StepTiming } from '#contracts';
import { criticalPathOf } from './critical-path.js';
import { isLeaf, phasesOf, splitOf, waitToOpen } from './phases.js';
import { actionOf, type FindTrace, labelOf, stepPlaceOf, type StepRecord, type Trace } from './trace.js';

/** The steps that had to close before this one could open. Where patterns take turns, that is the turn before. */
export function prerequisiteStepsOf({ needs, leader, parent }: StepRecord): StepRecord[] {
  return needs.length > 0 || !leader || leader === parent ? needs : [leader];
}

export function prerequisitesOf(step: StepRecord): Prerequisite[] {
  return prerequisiteStepsOf(step).map((need) => {
    const { closing } = need;
    const satisfiedAt = closing && closing.seq < step.node.openedSeq ? formatTime(closing.at) : undefined;
    return { action: actionOf(need), path: labelOf(need), satisfiedAt };
  });
}

/** Where a run's time went. An open run is read up to `nowMs`. */
export async function timingOf(trace: Trace, nowMs: number, find: FindTrace): Promise<RunTiming> {
  const { id, submitted, closed } = trace.run;
  const endMs = Math.max(closed?.at ?? nowMs, submitted.at);
  const fromStart = <Timed extends Phase>(phase: Timed): Timed => ({
    ...phase,
    fromMs: phase.fromMs - submitted.at,
    toMs: phase.toMs - submitted.at,
  });
  const stepTiming = (step: StepRecord): StepTiming => {
    const phases = [...waitToOpen(step), ...(isLeaf(step) ? phasesOf(step, endMs) : [])].map(fromStart);
    return {
      ...stepPlaceOf(step),
      childRun: step.node.child?.run,
      prerequisites: prerequisitesOf(step),
      phases,
      split: splitOf(phases),
    };
  };
  const criticalPath = (await criticalPathOf(trace, endMs, find)).map(fromStart);
  return {
    run: id,
    createdAt: formatTime(submitted.at),
    durationMs: endMs - submitted.at,
    steps: trace.steps.map(stepTiming),
    criticalPath,
    split: splitOf(criticalPath),
  };
}
