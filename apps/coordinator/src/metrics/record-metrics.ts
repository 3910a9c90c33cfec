import type { Clock } from '#clock';
import { LEAK_KINDS } from '#contracts';
import type { Observer } from '#control';
import { BY_AGENT, BY_NAMESPACE, type Instruments, seconds } from '#service';
import type { EventFeed } from './event-feed.js';
import { agentOf } from './labels.js';

const KINDS = { 'note-added': 'note', 'tool-called': 'tool-call', 'trace-read': 'reading' } as const;

/** Agents name their tools at run time, so a tool is never a label. */
export function countRecords(make: Instruments, { runs }: EventFeed): void {
  const records = make.counter(
    'muster_trace_records_total',
    { ...BY_AGENT, kind: Object.values(KINDS) },
    'Notes, tool calls and readings that agents put in traces.',
  );
  const faults = make.counter(
    'muster_tool_call_faults_total',
    { ...BY_AGENT, fault: ['repeated', 'failed', 'out-of-brief', 'over-budget'] },
    'Tool calls that went wrong. One call can count under several faults.',
  );
  runs.on(['note-added', 'tool-called', 'trace-read'], ({ type, node }, muster_namespace, run) =>
    records.inc({ muster_namespace, agent: agentOf(run.nodes.get(node)), kind: KINDS[type] }),
  );
  runs.on('tool-called', ({ node, data }, muster_namespace, run) => {
    const labels = { muster_namespace, agent: agentOf(run.nodes.get(node)) };
    const { repeats, error, isOutOfBrief, budget = Infinity, budgetUsed = 0 } = data;
    if (repeats) faults.inc({ ...labels, fault: 'repeated' });
    if (error) faults.inc({ ...labels, fault: 'failed' });
    if (isOutOfBrief) faults.inc({ ...labels, fault: 'out-of-brief' });
    if (budgetUsed > budget) faults.inc({ ...labels, fault: 'over-budget' });
  });
}

/** An audit is one coordinator's work. Its time tells which replica's findings are the fleet's latest. */
export function leakAuditMetrics(make: Instruments, clock: Clock): Observer {
  const findings = make.gauge(
    'muster_leak_audit_findings',
    { ...BY_NAMESPACE, kind: LEAK_KINDS },
    "What this coordinator's latest audit of leaks found.",
  );
  const times = make.gauge(
    'muster_leak_audit_timestamp_seconds',
    BY_NAMESPACE,
    'When this coordinator made its latest audit of leaks, in Unix time.',
  );
  return {
    leaksAudited(muster_namespace, leaks) {
      times.set({ muster_namespace }, seconds(clock.now()));
      for (const kind of LEAK_KINDS)
        findings.set({ muster_namespace, kind }, leaks.filter((leak) => leak.kind === kind).length);
    },
  };
}
