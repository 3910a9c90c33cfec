import { Link } from 'react-router';
import type { Handoff } from '#contracts';
import { Canvas } from '../../ui/graph/canvas.js';
import { count } from '../../ui/index.js';
import { type Fleet, troublesOf } from './condition.js';
import { pageOfParty } from './handoffs.js';

const BOX = { width: 120, height: 40 };
/** A team with more members takes the page's whole width. */
const SMALL_TEAM = 8;

const partiesIn = (handoffs: Handoff[]): string[] => [
  ...new Set(handoffs.flatMap(({ from, to }) => [from, to])),
];

/** Agents that never meet are drawn apart, since one drawing of them all would be too small to read. */
function teamsIn(handoffs: Handoff[]): Handoff[][] {
  let teams: Handoff[][] = [];
  for (const handoff of handoffs) {
    const ends = partiesIn([handoff]);
    const joined = teams.filter((team) => partiesIn(team).some((party) => ends.includes(party)));
    teams = [...teams.filter((team) => !joined.includes(team)), [...joined.flat(), handoff]];
  }
  return teams.sort((one, other) => other.length - one.length);
}

function Team({ handoffs, agents, drifts }: Fleet & { handoffs: Handoff[] }) {
  const parties = partiesIn(handoffs);
  const boxes = parties.map((id) => {
    const agent = agents.find(({ name }) => name === id);
    const [trouble] = agent ? troublesOf(agent, drifts.get(id)) : [];
    const content = (
      <Link className="agents-party" data-tone={trouble?.tone} to={pageOfParty(id)} title={id}>
        <strong>{id}</strong> {trouble && <small>{trouble.name}</small>}
      </Link>
    );
    return { id, ...BOX, content };
  });
  const arrows = handoffs.map(({ from, to, kind, count: times }) => ({
    from,
    to,
    label: kind === 'result' ? count(times) : `${kind} ${count(times)}`,
    isDashed: kind === 'delegation',
  }));
  return (
    <div className={parties.length > SMALL_TEAM ? 'agents-large-team' : undefined}>
      <Canvas
        label={`Map of the team of ${parties[0] ?? ''}`}
        boxes={boxes}
        arrows={arrows}
        direction="right"
      />
    </div>
  );
}

export default function MapDrawing({ handoffs, ...fleet }: Fleet & { handoffs: Handoff[] }) {
  return (
    <figure className="stack">
      <figcaption className="muted">
        A number alone says how many of one agent's results were in the other's input. A handoff passes
        control, and a delegation asks for a subtask.
      </figcaption>
      <div className="agents-teams">
        {teamsIn(handoffs).map((team) => (
          <Team key={partiesIn(team)[0]} handoffs={team} {...fleet} />
        ))}
      </div>
    </figure>
  );
}
