import type { StepPart } from '#contracts';
import { Badge, count, StateBadge } from '../../../ui/index.js';
import { Disclosure, FailureText, Readable, Section } from '../payload.js';
import { StepLink, useRun } from '../run-context.js';
import { keyOf } from '../step/detail.js';
import { fieldsOf } from '../words.js';
import { PartRow, type PatternProps } from './parts.js';

const TASKS_SHOWN = 8;

function Plan({ part: { path, closing } }: { part: StepPart }) {
  const { state = 'working', agent } = useRun().tree.at(path) ?? {};
  const answer = closing?.data.output;
  const { plan, conflict, output, impossible } = fieldsOf(answer);
  return (
    <>
      <div className="row">
        <strong>Round {keyOf({ path }).replace('plan-', '')}</strong>
        <StepLink step={path}>Plan by {agent}</StepLink>
        {state !== 'completed' && <StateBadge state={state} />}
        {output !== undefined && <Badge tone="good">gave the output</Badge>}
      </div>
      {Object.entries({ conflict, impossible }).map(
        ([name, value]) =>
          value && (
            <div key={name}>
              <Badge tone="warn">{name}</Badge> <Readable label={name} value={value} />
            </div>
          ),
      )}
      {plan && (
        <Disclosure summary="The plan">
          <Readable label="The plan" value={plan} />
        </Disclosure>
      )}
    </>
  );
}

function Tasks({ path }: { path: string }) {
  const { tree } = useRun();
  const round = tree.at(path);
  const tasks = round ? tree.partsOf(round) : [];
  return (
    <div>
      {tasks.slice(0, TASKS_SHOWN).map((task) => (
        <PartRow key={task.path} part={task} />
      ))}
      {tasks.length > TASKS_SHOWN && <StepLink step={path}>All {count(tasks.length)} tasks</StepLink>}
    </div>
  );
}

function Escalation({ part: { path, opening } }: { part: StepPart }) {
  const { state = 'input-required' } = useRun().tree.at(path) ?? {};
  return (
    <>
      <div className="row">
        <StepLink step={path}>A person was asked</StepLink>
        <StateBadge state={state} />
      </div>
      <FailureText error={opening.data.asking} />
    </>
  );
}

export function Cycle({ detail: { parts } }: PatternProps) {
  const rounds: StepPart[][] = [];
  for (const part of parts) {
    if (keyOf(part).startsWith('plan-') || rounds.length === 0) rounds.push([]);
    rounds.at(-1)?.push(part);
  }
  return (
    <Section title="Rounds">
      <ol className="run-turns">
        {rounds.map((round) => (
          <li key={round[0]?.path}>
            {round.map((part) => {
              if (keyOf(part).startsWith('plan-')) return <Plan key={part.path} part={part} />;
              if (keyOf(part).startsWith('round-')) return <Tasks key={part.path} path={part.path} />;
              return <Escalation key={part.path} part={part} />;
            })}
          </li>
        ))}
      </ol>
    </Section>
  );
}
