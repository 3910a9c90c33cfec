import { randomHex, sleep } from '#clock';
import {
  canonicalJson,
  parseDuration,
  Payload,
  type Principal,
  quoted,
  Refusal,
  sha256,
  type ValidationProgress,
  type ValidationReport,
  type ValidationRequest,
  type ValidationView,
} from '#contracts';
import { checkInput, type WorkflowDefinition } from '#definitions';
import {
  type Baselines,
  derivedRunId,
  type Ground,
  groundOf,
  planFor,
  type Target,
  unknownAgent,
  validationOf,
} from '#engine';
import { baselinesOf, reportOn } from '#insight';
import type { Space } from '../commit/space.js';
import { instancesOf } from '../intake/presence.js';
import { changePolicy } from '../operations/change-policy.js';
import type { Runs } from '../operations/runs.js';
import type { Examiner } from './examiner.js';
import { type Entry, Sitting } from './sitting.js';

const DEFAULT_TIMEOUT_MS = 300_000;
const CASES_AT_ONCE = 4;
/** Below what proxies allow a request to stay silent for. */
const SITTING_MS = 25_000;
const PAUSE_FOR_PERSON_MS = 2000;

interface Subject {
  workflow: WorkflowDefinition;
  ground: Ground;
  groundHash: string;
  baselines: Baselines;
}

const targetChanged = (): Refusal =>
  new Refusal(
    'target-changed',
    "The workflow's definitions or its agents' builds changed meanwhile. Validate it anew.",
  );

/**
 * Tries a workflow on cases, and records the verdict. Cases can hold personal data, so they are stored nowhere but in
 * their runs: the caller sends them again with each request, and any coordinator can go on from there. The runs' ids
 * follow from the request and the target, so no other run can be passed off as one of them.
 */
export class Validations {
  constructor(
    private readonly space: Space,
    private readonly runs: Runs,
    private readonly examiner: Examiner,
  ) {}

  async list(): Promise<ValidationView[]> {
    const policy = await this.space.policy();
    return [...policy.validations.keys()].flatMap((workflow) => validationOf(policy, workflow) ?? []);
  }

  async advance(
    { resume: given, ...request }: ValidationRequest,
    principal: Principal,
    signal?: AbortSignal,
  ): Promise<ValidationProgress | ValidationReport> {
    const { clock, random } = this.space.commons.surroundings;
    const { workflow, ground, groundHash, baselines } = await this.subjectOf(request);
    const resume = given ?? `${randomHex(random, 16)}.${groundHash}`;
    if (!resume.endsWith(`.${groundHash}`)) throw targetChanged();
    const requestHash = sha256(canonicalJson(request));
    const cases = this.checkedCases(request, workflow);
    const entriesFor = (target: Target): Entry[] =>
      cases.map((one, at) => {
        const id = derivedRunId(
          this.space.name,
          'validation',
          principal.name,
          resume,
          requestHash,
          target.agent ?? '',
          at,
        );
        return { ...one, id, target };
      });
    const ours = entriesFor({ workflow: workflow.name });
    const theirs = request.against === undefined ? [] : entriesFor({ agent: request.against });

    const ttlMs = parseDuration(request.timeout) ?? Math.min(DEFAULT_TIMEOUT_MS, workflow.ttlMs ?? Infinity);
    const concurrency = Math.min(CASES_AT_ONCE, workflow.maxOpenRuns ?? Infinity);
    const [sitting, isDone] = await this.runs.withPatience(SITTING_MS, signal, async (patience) => {
      const one = new Sitting(this.runs, this.examiner, { ttlMs, concurrency, principal, patience });
      return [one, (await one.run(ours)) && (await one.run(theirs))] as const;
    });
    if (!isDone) {
      const { closed, waiting } = sitting;
      if (waiting.length > 0) await sleep(clock, PAUSE_FOR_PERSON_MS, signal);
      return { state: 'running', resume, done: closed.size, total: ours.length + theirs.length, waiting };
    }

    // A limit that the caller names takes the place of the last pass, so that a dearer model can be accepted.
    const hasLimit = (request.maxCostUsd ?? request.maxTokens) !== undefined;
    const results = await sitting.results(ours, hasLimit ? undefined : baselines);
    const report = reportOn(request, results, await sitting.results(theirs));
    if ((await this.subjectOf(request)).groundHash !== groundHash) throw targetChanged();
    const validation = {
      workflow: workflow.name,
      cases: report.cases,
      successes: report.successes,
      failedStage: report.stages.find(({ state }) => state === 'failed')?.stage,
      baselines: report.state === 'passed' ? baselinesOf(results) : baselines,
      ground,
      began: sitting.began,
    };
    await changePolicy(this.space, { type: 'record-validation', validation }, principal.name);
    return report;
  }

  private async subjectOf({ workflow: name, against }: ValidationRequest): Promise<Subject> {
    const policy = await this.space.policy();
    const plan = planFor(policy.catalog, { workflow: name });
    if (plan instanceof Refusal) throw plan;
    if (against !== undefined && !policy.catalog.Agent.has(against))
      throw unknownAgent(policy.catalog, against);
    const workflow = plan.workflow(name);
    const { definitions, builds: noted } = groundOf(policy, workflow);
    // The watchdog notes a build a little after it appears, and that must not void a pass that ran on it.
    const withPresent = async ([agent, known]: [string, string[]]): Promise<[string, string[]]> => {
      const present = (await instancesOf(this.space, agent)).flatMap(({ build }) => build ?? []);
      return [agent, [...new Set([...known, ...present])].sort()];
    };
    const ground = {
      definitions,
      builds: Object.fromEntries(await Promise.all(Object.entries(noted).map(withPresent))),
    };
    return {
      workflow,
      ground,
      baselines: policy.validations.get(name)?.baselines ?? {},
      groundHash: sha256(canonicalJson(ground)).slice(-24),
    };
  }

  /** A mistake in one case is told before any has run. */
  private checkedCases(
    { cases }: ValidationRequest,
    workflow: WorkflowDefinition,
  ): Pick<Entry, 'input' | 'case'>[] {
    return cases.map(({ name, input: value, expect }, at) => {
      const one = { name: name ?? `#${at + 1}`, input: value, expect };
      const { limits } = this.space.commons.surroundings;
      const input = Payload.check(value, 'input', limits);
      const refusal = [input, Payload.check(expect ?? null, 'expect', limits)].find(
        (part) => part instanceof Refusal,
      );
      const mistake = refusal ?? checkInput(workflow, value);
      if (mistake)
        throw new Refusal(mistake.code, `The case ${quoted(one.name)} can't be run. ${mistake.message}`);
      return { input: input as Payload, case: one };
    });
  }
}
