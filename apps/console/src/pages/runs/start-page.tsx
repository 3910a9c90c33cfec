import { useSearchParams } from 'react-router';
import type { Skill } from '#contracts';
import { useEvery, useRole } from '../../api/index.js';
import { Empty, Field, Loaded, Notice, Page } from '../../ui/index.js';
import { StartForm } from './start-form.js';
import './runs.css';

const targetOf = ({ target }: Skill): [kind: string, name: string] =>
  target.workflow === undefined ? ['agent', target.agent] : ['workflow', target.workflow];

export default function StartPage() {
  return (
    <Page title="Start a run">
      {useRole('submitter') ? (
        <Skills />
      ) : (
        <Empty title="You can't start runs">That needs the role submitter or operator.</Empty>
      )}
    </Page>
  );
}

function Skills() {
  return (
    <Loaded query={useEvery<Skill>('/skills', { isLive: false })} what="what you can start">
      {(skills) => <Choice skills={skills} />}
    </Loaded>
  );
}

function Choice({ skills }: { skills: Skill[] }) {
  const [query, setQuery] = useSearchParams();
  const ofKind = (kind: string): Skill[] => skills.filter((skill) => targetOf(skill)[0] === kind);
  const wanted = query.get('workflow') ?? query.get('agent');
  const chosen = wanted
    ? skills.find((skill) => query.get(targetOf(skill)[0]) === targetOf(skill)[1])
    : (ofKind('workflow')[0] ?? skills[0]);
  if (skills.length === 0) {
    return (
      <Empty title="There is nothing that you may start">
        Workflows and agents appear here after <code>muster apply</code>, if your token allows them.
      </Empty>
    );
  }
  const choose = (id: string): void =>
    setQuery(skills.filter((skill) => skill.id === id).map(targetOf), { replace: true });
  return (
    <div className="runs-start stack">
      {!chosen && <Notice tone="warn">There is no {wanted} among what you may start.</Notice>}
      <Field label="Workflow or agent" hint={chosen?.description}>
        <select value={chosen?.id ?? ''} onChange={({ target }) => choose(target.value)}>
          {!chosen && <option value="" />}
          {Object.entries({ Workflows: ofKind('workflow'), Agents: ofKind('agent') }).map(([label, some]) => (
            <optgroup key={label} label={label}>
              {some.map((skill) => (
                <option key={skill.id} value={skill.id}>
                  {targetOf(skill)[1]}
                </option>
              ))}
            </optgroup>
          ))}
        </select>
      </Field>
      {chosen && <StartForm key={chosen.id} skill={chosen} />}
    </div>
  );
}
