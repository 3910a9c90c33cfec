import type { AgentView, BoundaryView, DriftView, GateBlock } from '#contracts';
import { useEvery } from '../../api/index.js';
import { Badge, count, Meter, type Tone } from '../../ui/index.js';

const GATE_BLOCKS: Record<GateBlock, string> = {
  ceiling: 'It is at its ceiling',
  'key-ceiling': 'A fairness key is at its ceiling',
  capacity: 'No instance has a free slot',
  rate: 'Its rate limit paces them',
  'retry-budget': 'Its retry budget is spent',
  breaker: 'Its breaker holds them',
  held: 'Its gate is held',
};

/** An agent with `handshake: false` says no hello, and shows only as a consumer of its queue. */
export const isUnserved = ({ instances, queue }: AgentView): boolean =>
  instances.length === 0 && !queue?.consumers;

/** What is out of the ordinary, the worst first. */
export function troublesOf(agent: AgentView, drift: DriftView | undefined): { tone: Tone; name: string }[] {
  const checks: [unknown, Tone, string][] = [
    [agent.breaker === 'open', 'bad', 'breaker open'],
    [drift?.reload?.failure, 'bad', 'reload failed'],
    [isUnserved(agent), agent.waiting + agent.inFlight > 0 ? 'bad' : 'plain', 'no instance'],
    [agent.frozen, 'frozen', 'frozen'],
    [agent.breaker === 'half-open', 'warn', 'breaker half-open'],
    [drift?.drifts.length, 'warn', 'drift'],
    [drift?.reload && !drift.reload.failure, 'warn', 'reloading'],
  ];
  return checks.flatMap(([holds, tone, name]) => (holds ? [{ tone, name }] : []));
}

export function Condition({ agent, drift }: { agent: AgentView; drift: DriftView | undefined }) {
  const boundary = useEvery<BoundaryView>('/boundaries').data?.find(({ name }) => name === agent.boundary);
  const troubles = troublesOf(agent, drift);
  // A tripped boundary stops its healthy agents too.
  if (boundary && boundary.state !== 'clear')
    troubles.push({ tone: 'warn', name: `boundary ${boundary.state}` });
  return (
    <span className="row">
      {troubles.length === 0 && <Badge tone="good">{agent.inFlight > 0 ? 'working' : 'ready'}</Badge>}
      {troubles.map(({ tone, name }) => (
        <Badge key={name} tone={tone}>
          {name}
        </Badge>
      ))}
    </span>
  );
}

export const Load = ({ agent: { name, inFlight, ceiling } }: { agent: AgentView }) => (
  <span className="agents-lines agents-load">
    <span>
      {count(inFlight)} <span className="muted">of {count(ceiling)}</span>
    </span>
    <Meter label={`Tasks of ${name} in flight`} value={inFlight} max={ceiling} />
  </span>
);

export const Waiting = ({ agent: { waiting, blockedBy } }: { agent: AgentView }) => (
  <span className="agents-lines">
    {count(waiting)}
    {blockedBy && waiting > 0 && <small>{GATE_BLOCKS[blockedBy]}</small>}
  </span>
);

export interface Fleet {
  agents: AgentView[];
  /** By agent. */
  drifts: Map<string, DriftView>;
}
