import type { HandoffMap } from '#contracts';
import { type GraphMember, type Step, stepsWithin, type WorkflowDefinition } from '#definitions';
import { stateOf, type Trace } from '../trace.js';
import { Drawing, plain } from './text.js';

const notice = (text: string): string => `more["${plain(text)}"]`;
const ARROWS = { handoff: '==>', delegation: '-.->', result: '-->' };

export function handoffDiagram({ items }: HandoffMap): string {
  const drawing = new Drawing('flowchart LR');
  const idOf = (name: string): string => drawing.idOf(name, (id) => `${id}["${plain(name)}"]`);
  for (const { from, to, kind, count } of items)
    drawing.add(() => `${idOf(from)} ${ARROWS[kind]}|"${kind} ×${count}"| ${idOf(to)}`);
  return drawing.finish(notice);
}

const membersOf = ({ root }: WorkflowDefinition): GraphMember[] =>
  root.kind === 'graph' ? root.members : [{ step: root }];

/** A workflow's steps and what each needs, with how they ended in the traces that it is given. */
export class WorkflowGraph {
  /** By step, and then by state. */
  private readonly endings = new Map<string, Map<string, number>>();
  private runs = 0;

  constructor(private readonly workflow: WorkflowDefinition) {}

  add({ root }: Trace): void {
    this.runs += 1;
    for (const step of root?.node.step.kind === 'graph' ? root.children : root ? [root] : []) {
      const { name } = step.node.step;
      const counts = this.endings.get(name) ?? new Map<string, number>();
      this.endings.set(name, counts.set(stateOf(step), (counts.get(stateOf(step)) ?? 0) + 1));
    }
  }

  get diagram(): string {
    const drawing = new Drawing('flowchart TD');
    const members = new Map(membersOf(this.workflow).map((member) => [member.step.name, member]));
    const idOf = (name: string): string =>
      drawing.idOf(name, (id) => this.box(id, name, members.get(name)?.step));
    for (const [name, { needs = [], when }] of members) {
      const arrow = when === undefined ? '-->' : '-.->';
      if (needs.length === 0) drawing.add(() => void idOf(name));
      for (const need of needs) drawing.add(() => `${idOf(need)} ${arrow} ${idOf(name)}`);
    }
    return drawing.finish(notice);
  }

  private box(id: string, name: string, step: Step | undefined): string {
    const endings = Array.from(this.endings.get(name) ?? [], ([state, count]) =>
      this.runs === 1 && count === 1 ? state : `${count} ${state}`,
    );
    const lines = [name, step ? describe(step) : '', endings.join(', ')].filter(Boolean).map(plain);
    const label = `"${lines.join('<br>')}"`;
    return step?.kind === 'review' ? `${id}{{${label}}}` : `${id}[${label}]`;
  }
}

function describe(step: Step): string {
  const doers = stepsWithin(step).flatMap((part) => {
    if (part.kind === 'task') return part.agent;
    if (part.kind === 'route') return part.contract;
    return part.kind === 'child' ? `workflow ${part.workflow}` : [];
  });
  const kind = ['task', 'route', 'child', 'recover'].includes(step.kind) ? '' : step.kind;
  return [kind, [...new Set(doers)].join(', ')].filter(Boolean).join(' - ');
}
