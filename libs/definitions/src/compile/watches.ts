import { didYouMean, NAME, quoted } from '#contracts';
import type { Watch } from '../definition.js';
import { type GraphMember, type GraphStep, type Step, stepsWithin } from '../step.js';
import { compact, type Field, type Keys, map, type Reader } from './field.js';
import { fieldPath } from './patterns.js';
import { text } from './readers.js';

const MAX_WATCHES = 100;
const HAS_ROUNDS = new Set<Step['kind']>(['crew', 'cycle', 'loop']);

type Subject = Pick<Watch, 'step' | 'from'>;

/** Reads a workflow's `watches`, once its steps have their ids. */
export const watches =
  (root: GraphStep): Reader<Watch[]> =>
  (field) => {
    const { members } = field;
    if (members.length === 0 || members.length > MAX_WATCHES)
      return field.expected(`a map of 1 to ${MAX_WATCHES} watches, by name`, []);
    const graphs = stepsWithin(root).filter((step) => step.kind === 'graph');
    return members.flatMap(([name, member]) => {
      if (!NAME.test(name))
        member.report(
          `${quoted(name)} can't name a watch. Use lowercase letters, digits and hyphens.`,
          'key',
        );
      return map((keys) => watch(keys, name, graphs))(member);
    });
  };

function watch(keys: Keys, name: string, graphs: GraphStep[]): Watch[] {
  const field = keys.optional('field', fieldPath)?.split('.');
  const kind = keys.choose(['between', 'across']);
  const subjects = kind && keys.optional(kind, kind === 'between' ? pair(graphs) : rounds(graphs));
  const [atLeast, atMost] = [keys.optional('atLeast', distance), keys.optional('atMost', distance)];
  if (atLeast === undefined && atMost === undefined) keys.choose(['atLeast', 'atMost']);
  if ((atLeast ?? 0) > (atMost ?? Infinity))
    keys.field.at('atLeast').report('It is above atMost, so the watch would always trip.');
  return (subjects ?? []).map((subject) => compact({ name, ...subject, field, atLeast, atMost }));
}

const distance: Reader<number> = (field) =>
  typeof field.value === 'number' && field.value >= 0 ? field.value : field.expected('a number from 0 up', 0);

/** Several, where loops use the same name. */
function named(field: Field, graphs: GraphStep[]): { graph: GraphStep; member: GraphMember }[] {
  const name = text(field);
  const all = graphs.flatMap((graph) => graph.members.map((member) => ({ graph, member })));
  const found = all.filter(({ member }) => member.step.name === name);
  if (found.length === 0 && name === field.value) {
    const known = all.map(({ member }) => member.step.name);
    field.report(`Unknown step ${quoted(name)}.${didYouMean(name, known)}`);
  }
  return found;
}

const pair =
  (graphs: GraphStep[]): Reader<Subject[]> =>
  (field) => {
    const [earlier, later, extra] = field.items;
    if (!earlier || !later || extra) return field.expected('two steps, such as [draft, polish]', []);
    const [from, candidates] = [named(earlier, graphs)[0]?.member.step.name, named(later, graphs)];
    if (from === undefined || candidates.length === 0) return [];
    const followers = candidates.filter(({ graph, member }) => follows(graph, member, from));
    if (followers.length === 0)
      later.report(`This step must stand beside ${quoted(from)} and need it, so that it closes later.`);
    return followers.map(({ member }) => ({ step: member.step.id, from }));
  };

function follows({ members }: GraphStep, member: GraphMember, earlier: string): boolean {
  const needsOf = new Map(members.map(({ step, needs }) => [step.name, needs]));
  const needed = new Set(member.needs);
  for (const name of needed) for (const need of needsOf.get(name) ?? []) needed.add(need);
  return needed.has(earlier);
}

const rounds =
  (graphs: GraphStep[]): Reader<Subject[]> =>
  (field) => {
    const steps = named(field, graphs).map(({ member }) => unwrapped(member.step));
    const repeating = steps.filter(({ kind }) => HAS_ROUNDS.has(kind));
    if (steps.length > 0 && repeating.length === 0)
      field.report('Only a crew, a cycle or a loop has rounds. To compare two steps, use "between".');
    return repeating.map(({ id }) => ({ step: id }));
  };

const unwrapped = (step: Step): Step =>
  'body' in step && step.kind !== 'loop' ? unwrapped(step.body) : step;
