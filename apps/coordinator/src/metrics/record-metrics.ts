import type { Gauge } from 'prom-client';
import { LEAK_KINDS, type Leak } from '#contracts';
import type { Run, RunEvent } from '#engine';
import type { Instruments } from './instruments.js';

const instrumentsOf = (make: Instruments) => ({
  records: make.counter(
    'muster_trace_records_total',
    ['namespace', 'agent', 'kind'],
    'Notes, tool calls and readings that agents put in traces.',
  ),
  faults: make.counter(
    'muster_tool_call_faults_total',
    ['namespace', 'agent', 'fault'],
    'Tool calls that were repeated, failed, or were outside their brief or its budget.',
  ),
});

const KINDS = { 'note-added': 'note', 'tool-called': 'tool-call', 'trace-read': 'reading' } as const;

/** Agents name their tools at run time, so a tool is never a label. */
export class RecordMetrics {
  private readonly of: ReturnType<typeof instrumentsOf>;
  private readonly leaks: Gauge<'namespace' | 'kind'>;

  constructor(make: Instruments) {
    this.of = instrumentsOf(make);
    this.leaks = make.gauge(
      'muster_audit_leaks',
      ['namespace', 'kind'],
      'What the latest audit of leaks found.',
    );
  }

  count(namespace: string, run: Run, { type, node, data }: RunEvent): void {
    if (type !== 'note-added' && type !== 'tool-called' && type !== 'trace-read') return;
    const step = run.nodes.get(node)?.step;
    const agent = step?.kind === 'task' ? step.agent : '';
    this.of.records.inc({ namespace, agent, kind: KINDS[type] });
    if (type !== 'tool-called') return;
    const { repeats, error, isOutOfBrief, budget = Infinity, budgetUsed = 0 } = data;
    const faults = {
      repeated: repeats,
      failed: error,
      'out-of-brief': isOutOfBrief,
      'over-budget': budgetUsed > budget,
    };
    for (const [fault, isSo] of Object.entries(faults))
      if (isSo) this.of.faults.inc({ namespace, agent, fault });
  }

  audited(namespace: string, leaks: Leak[]): void {
    for (const kind of LEAK_KINDS)
      this.leaks.set({ namespace, kind }, leaks.filter((leak) => leak.kind === kind).length);
  }
}
