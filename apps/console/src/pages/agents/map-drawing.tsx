import { Link } from 'react-router';
import type { Handoff } from '#contracts';
import { Canvas } from '../../ui/graph/canvas.js';
import { count } from '../../ui/index.js';
import { type Fleet, troublesOf } from './condition.js';
import { pageOfParty } from './handoffs.js';

const BOX = { width: 128, height: 44 };

export default function MapDrawing({ handoffs, agents, drifts }: Fleet & { handoffs: Handoff[] }) {
  const troubles = new Map(agents.map((agent) => [agent.name, troublesOf(agent, drifts.get(agent.name))[0]]));
  const boxes = [...new Set(handoffs.flatMap(({ from, to }) => [from, to]))].map((id) => ({
    id,
    ...BOX,
    content: (
      <Link className="agents-party" data-tone={troubles.get(id)?.tone} to={pageOfParty(id)} title={id}>
        <strong>{id}</strong> <small>{troubles.get(id)?.name}</small>
      </Link>
    ),
  }));
  const arrows = handoffs.map(({ from, to, kind, count: times }) => ({
    from,
    to,
    label: kind === 'result' ? count(times) : `${kind} ${count(times)}`,
    isDashed: kind === 'delegation',
  }));
  return (
    <figure className="stack">
      <Canvas label="Map of who works with whom" boxes={boxes} arrows={arrows} direction="right" />
      <figcaption className="muted">
        A number alone says how many of one agent's results were in the other's input. A handoff passes
        control, and a delegation asks for a subtask.
      </figcaption>
    </figure>
  );
}
