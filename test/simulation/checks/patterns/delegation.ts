import type { Brief, Briefing } from '#contracts';
import type { RunEvent } from '#engine';
import type { Scenario } from '../../scenario/scenario.js';
import type { World } from '../../world.js';
import type { Check } from '../ledger.js';
import type { Trace } from '../trace.js';
import { agentAt, type EventOf, eventsOf, lineageOf, parentOf, type TracedNode } from '../traced-node.js';
import { isVerifier } from './held-out.js';
import type { Flaw } from './rules.js';

type Opening = EventOf<'step-opened'>['data'];

const briefIn = (opening: Opening | undefined): Brief | undefined =>
  opening?.request === undefined ? undefined : (opening.briefing?.value as Briefing | undefined)?.brief;

const requestsOf = ({ children }: TracedNode): number =>
  children.filter(({ opening }) => opening?.request !== undefined).length;

/** What a task may ask for, how much of it, and of whom. */
export class DelegationCheck implements Check {
  constructor(
    private readonly world: World,
    private readonly scenario: Scenario,
  ) {}

  event(trace: Trace, event: RunEvent): void {
    const flaw = this.flawOf(trace, event);
    if (flaw) this.world.fail('delegation', `"${event.node}" of ${trace.id} ${flaw}, at event ${event.seq}.`);
  }

  private flawOf(trace: Trace, { type, node: path, data }: RunEvent): Flaw {
    if (type === 'step-opened' && data.request !== undefined) {
      const asker = trace.nodes.get(parentOf(path));
      const step = trace.step(data.step);
      return (
        asker &&
        (this.flawOfRequest(asker) ||
          (step.kind === 'task' && this.flawOfSubtask(asker, step.agent, briefIn(data))))
      );
    }
    const brief = type === 'step-closed' ? briefIn(trace.nodes.get(path)?.opening) : undefined;
    if (type !== 'step-closed' || !brief || !data.output) return undefined;
    const { maxAnswerBytes = Infinity, outputFormat } = brief;
    const kind = { '[': 'array', '{': 'object' }[data.output.text.charAt(0)];
    const fits = typeof outputFormat === 'string' || outputFormat.type === kind;
    return (
      (!fits || data.output.text.length > maxAnswerBytes) &&
      `answered ${data.output.text}, which breaks its brief`
    );
  }

  private flawOfRequest(asker: TracedNode): Flaw {
    const { maxTaskRequests } = this.scenario.limits;
    const { callBudget = Infinity } = briefIn(asker.opening) ?? {};
    if (requestsOf(asker) >= maxTaskRequests) return `is past the limit of ${maxTaskRequests} requests`;
    const used = requestsOf(asker) + eventsOf(asker, 'task-called').length;
    return used >= callBudget && `is past a budget of ${callBudget} calls`;
  }

  private flawOfSubtask(asker: TracedNode, agent: string, brief: Brief | undefined): Flaw {
    const tiesOf = (node: TracedNode | undefined) =>
      this.scenario.agents.find(({ name }) => node && name === agentAt(node))?.ties ?? {};
    const isAdvisor = asker.opening?.request !== undefined && !briefIn(asker.opening);
    if (isAdvisor || isVerifier(asker)) return 'was asked for by an advisor or a verifier';
    const { advisor, roster = [] } = tiesOf(asker);
    if (!brief) return agent !== advisor && `consults ${agent}, which is no advisor`;
    if (!roster.includes(agent)) return `is for ${agent}, which is on no roster`;
    if (!/\S/.test((brief as Partial<Brief>).objective ?? '')) return 'has no objective';
    const delegators = lineageOf(asker).filter(agentAt);
    const { delegationDepth = this.scenario.limits.delegationDepth } = tiesOf(delegators.at(-1));
    return delegators.length > delegationDepth && `is past the depth of ${delegationDepth}`;
  }
}
