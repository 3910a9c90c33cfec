import type { Declaration } from '#contracts';
import type { RunEvent } from '#engine';
import { CORRECTION, CRITICAL, QUOTES } from '../scenario/quotes.js';
import { servesQuotes } from '../scenario/routes.js';
import type { World } from '../world.js';
import type { Check } from './ledger.js';
import { type Flaw, isSame } from './patterns/rules.js';
import type { Trace } from './trace.js';
import { agentAt, eventsOf, fieldsOf, lineageOf, type TracedNode, verdictOn } from './traced-node.js';

interface Quote {
  validUntilMs: number;
  task: TracedNode;
}

/** No result that breaks its contract counts, no work starts on one that has expired, and a critical step waits. */
export class ContractCheck implements Check {
  /** By what each has as its `quote`. Where two are alike, it is the one that lasts longer. */
  private readonly quotes = new WeakMap<Trace, Map<string, Quote>>();

  constructor(private readonly world: World) {}

  event(trace: Trace, event: RunEvent): void {
    const node = trace.nodes.get(event.node);
    if (!node) return;
    const fail = (rule: 'contract' | 'expiry' | 'critical', flaw: Flaw): void => {
      if (flaw) this.world.fail(rule, `"${event.node}" of ${trace.id} ${flaw}, at event ${event.seq}.`);
    };
    const isServed = servesQuotes(agentAt(node));
    if (event.type === 'task-scheduled')
      fail(
        'contract',
        isServed && node.opening?.input.value === CORRECTION && 'was sent an input that its contract forbids',
      );
    if (event.type === 'task-scheduled' || event.type === 'child-started')
      fail('critical', flawOfApproval(trace, node));
    if (event.type === 'task-acked' || event.type === 'task-dispatched' || event.type === 'child-started')
      fail('expiry', this.flawOfUse(trace, node, event.at));
    const [result] = eventsOf(node, 'task-completed');
    if ((event.type !== 'step-closed' && event.type !== 'run-closed') || !isServed || !result) return;
    // A result that is held can still be canceled, or replaced by a person's.
    if (!event.data.output || trace.isSettled(event.node) || node.children.some(({ key }) => key === 'drift'))
      return;
    const { declaration = {} } = result.data;
    const { quote } = fieldsOf(event.data.output.value);
    const validUntilMs = Date.parse(declaration.expirationTimestamp ?? '');
    if (typeof quote === 'string' && isSound(declaration) && validUntilMs > result.at)
      this.keep(trace, quote, { validUntilMs, task: node });
    else fail('contract', `counted ${event.data.output.text} with ${JSON.stringify(declaration)}`);
  }

  private keep(trace: Trace, mark: string, quote: Quote): void {
    const quotes = this.quotes.get(trace) ?? new Map<string, Quote>();
    this.quotes.set(trace, quotes);
    if (quote.validUntilMs > (quotes.get(mark)?.validUntilMs ?? 0)) quotes.set(mark, quote);
  }

  /** It goes by the values in the input, and not by what the engine has noted as read. */
  private flawOfUse(trace: Trace, user: TracedNode, nowMs: number): Flaw {
    if (
      user.children.some(({ key, ...review }) => key === 'result-expired' && verdictOn(review) === 'approve')
    )
      return undefined;
    const around = lineageOf(user);
    for (const [, mark = ''] of user.opening?.input.text.matchAll(/"quote":"([^"]+)"/g) ?? []) {
      const quote = this.quotes.get(trace)?.get(mark);
      if (!quote || quote.validUntilMs > nowMs) continue;
      // A verifier judges the work as it is. The expiry passes on to whoever uses the verified result.
      if (
        user.parent?.step.kind === 'verify' &&
        user.key.startsWith('check-') &&
        !user.parent.opening?.input.text.includes(`"quote":"${mark}"`)
      )
        continue;
      // A pattern may show its own agents each other's work, however old.
      const meeting = lineageOf(quote.task).find((outer) => around.includes(outer));
      if (meeting?.step.kind === 'graph')
        return `started on the quote ${mark}, ${nowMs - quote.validUntilMs} ms after its expiry`;
    }
    return undefined;
  }
}

const isSound = ({ confidenceScore = 0, sourceVersion }: Declaration): boolean =>
  confidenceScore >= QUOTES.minConfidence && sourceVersion !== undefined;

/** A step that is redone needn't ask again about the very same input, however often it is redone. */
function firstAsked(trace: Trace, approval: TracedNode | undefined): TracedNode | undefined {
  const [reuse] = approval ? eventsOf(approval, 'review-reused') : [];
  return reuse ? firstAsked(trace, trace.openedBy(reuse.data.review)) : approval;
}

/** It goes by the steps' names, and so doesn't rest on how `critical` was compiled. */
function flawOfApproval(trace: Trace, leaf: TracedNode): Flaw {
  const around = lineageOf(leaf);
  if (around.some(({ step }) => step.kind === 'compensation')) return undefined;
  for (const name of new Set(around.map(({ step }) => step.name).filter((one) => one.startsWith(CRITICAL)))) {
    const action = around.find(({ key, step }) => key === 'action' && step.name === name);
    const approval = action?.parent?.children.find(({ key }) => key === 'approval');
    if (!action || !approval) return `is within ${name}, which nobody was asked about`;
    const decided = firstAsked(trace, approval);
    const verdict = decided && verdictOn(decided);
    const allowed =
      verdict === 'approve' ? decided?.opening?.input.value : verdict === 'correct' ? CORRECTION : undefined;
    const isAsked = isSame(decided?.opening?.input.value, approval.opening?.input.value);
    if (allowed === undefined || !isAsked || !isSame(action.opening?.input.value, allowed))
      return `is within ${name}, whose input no person has approved`;
  }
  return undefined;
}
