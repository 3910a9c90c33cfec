import { type ChangeView, type Comparison, differences } from '#contracts';
import type { Change } from '../kernel/events.js';
import type { Run } from '../kernel/run.js';
import { eventView } from './event-view.js';

export const comparisonView = (run: Run): Comparison => ({
  run: run.id,
  changes: (run.takeover?.changes ?? []).map((change) => changeView(run, change)),
});

/** Values are shown as the trace shows them, so what is masked there is masked here. */
function changeView(run: Run, change: Change): ChangeView {
  const { path, action, agent } = change;
  const event = { ...run.submitted, type: 'step-taken-over', node: path, data: change };
  const { expected, actual } = eventView(event, run.veil).data;
  const isMasked =
    JSON.stringify(expected) !== change.expected?.text || JSON.stringify(actual) !== change.actual?.text;
  return {
    step: path || run.name,
    action,
    agent,
    expected,
    actual,
    differences: differences(expected, actual),
    masked: isMasked || undefined,
  };
}
