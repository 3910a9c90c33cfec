import type { Leak } from '#contracts';
import { grouped } from '../grouped.js';
import type { Ledger, Work } from './ledger.js';
import { commonStep, inTurn, lineOf, pausesIn, soleAgent } from './lines.js';

/** Twice is a second look. */
const MIN_TIMES = 3;

/** Tool calls and tasks that were asked the same, and gave the same, again and again. */
export function repeats(ledger: Ledger): Leak[] {
  const isPaused = pausesIn(ledger);
  const known = ledger.work.filter(({ request }) => request !== undefined);
  const series = grouped(known, (work) =>
    [work.kind, lineOf(work), work.tool ?? work.agent, work.request].join('\0'),
  );
  return Array.from(series.values(), (work) => inTurn(sinceLastChange(work)))
    .filter((same) => same.length >= MIN_TIMES && !isPaused(same))
    .map(leakOf);
}

/** Asking until the answer changes is polling, so only what follows the last change counts. */
function sinceLastChange(work: Work[]): Work[] {
  const last = work.at(-1)?.response;
  return last === undefined ? [] : work.slice(work.findLastIndex(({ response }) => response !== last) + 1);
}

function leakOf(same: Work[]): Leak {
  const agent = soleAgent(same);
  const tool = same[0]?.tool;
  const who = agent ?? [...new Set(same.map((work) => work.agent))].join(', ');
  return {
    kind: tool === undefined ? 'repeated-step' : 'repeated-call',
    node: commonStep(same)?.path ?? '',
    agent,
    tool,
    message:
      tool === undefined
        ? `${who} was given the same input ${same.length} times, and gave the same output.`
        : `${who} made the same call ${same.length} times, and learned nothing new.`,
    events: same.map(({ seq }) => seq),
    // Several agents may each have lacked what the other knew, which only a judge of meaning can tell.
    mast: agent === undefined ? undefined : 'step-repetition',
  };
}
