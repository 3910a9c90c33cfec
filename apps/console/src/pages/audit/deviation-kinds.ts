import type { DeviationView } from '#contracts';

/** Each kind's name, and what to do about one that is open. */
export const KINDS: Record<DeviationView['kind'], { title: string; advice?: string }> = {
  drift: {
    title: 'Drift in a run',
    advice: 'Once the agent has the right version, rewind the run to this step. That closes this entry.',
  },
  'instance-drift': {
    title: 'Drift of an instance',
    advice: 'Restart the stale instance or drain its build. This entry then closes by itself.',
  },
  watch: {
    title: 'Watch tripped',
    advice: 'Compare the two results. If the later is wrong, rewind the run to it.',
  },
  review: { title: 'Review', advice: 'Mend what the reviewer found, and record here what you did.' },
  takeover: { title: 'Takeover', advice: "Close the run's takeover, which closes this entry." },
  rewind: { title: 'Rewind' },
  recall: { title: 'Recall' },
  'contract-breach': {
    title: 'Contract breach',
    advice: "The step's attempts say what didn't fit. Mend the agent or its input, then rewind the run.",
  },
  'verification-failed': {
    title: 'Verification failed',
    advice: "Read the step's verdicts. Mend the agent or the check, then rewind the run.",
  },
};
