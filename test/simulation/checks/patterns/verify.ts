import { agentAt, fieldsOf, type NodeOf, type TracedNode } from '../traced-node.js';
import { isSame, type Rules } from './rules.js';

const worksOf = ({ children }: TracedNode): TracedNode[] =>
  children.filter(({ key }) => key.startsWith('work-'));

/** Each verifier's word on the latest work: true, false, or undefined if it gave no verdict. */
function verdictsIn(node: NodeOf<'verify'>): (boolean | undefined)[] {
  const since = node.children.slice(node.children.findLastIndex(({ key }) => key.startsWith('work-')) + 1);
  return node.step.verifiers.map(({ agent }) => {
    const { score, pass } = fieldsOf(since.find((check) => agentAt(check) === agent)?.end?.output);
    if (typeof score !== 'number' || score < 0 || score > 1 || typeof pass !== 'boolean') return undefined;
    return pass && score >= node.step.minScore;
  });
}

export const verify: Rules<'verify'> = {
  opens(node, { key, data }) {
    const works = worksOf(node);
    if (!key.startsWith('work-')) {
      const { artefact, objective, checks, ...more } = fieldsOf(data.input.value);
      if (Object.keys(more).length > 0 || !objective || !checks) return `gave a verifier ${data.input.text}`;
      return !isSame(artefact, works.at(-1)?.end?.output) && 'had other work checked than the latest';
    }
    if (works.length >= node.step.maxRounds) return `went past its ${node.step.maxRounds} rounds`;
    return (
      works.length > 0 && !verdictsIn(node).includes(false) && 'sent back work that no verifier had failed'
    );
  },

  closes(node, { state, output, error }) {
    const works = worksOf(node);
    const work = works.at(-1)?.end;
    const verdicts = verdictsIn(node);
    if (state === 'completed') {
      if (!verdicts.every(Boolean)) return `completed on the verdicts ${JSON.stringify(verdicts)}`;
      return !isSame(output, work?.output) && 'gave other work than what was checked';
    }
    if (work?.state !== 'completed') return undefined;
    if (error?.code !== 'verification-failed' || verdicts.every(Boolean))
      return `failed with ${error?.code ?? ''}`;
    return verdicts.includes(false) && works.length < node.step.maxRounds && 'gave up with rounds left';
  },
};
