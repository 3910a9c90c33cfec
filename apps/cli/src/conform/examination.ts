import { type Clock, type Random, randomHex, sleep } from '#clock';
import { failure } from '#contracts';
import { CliError } from '../errors.js';
import { type Check, FALSE_HASH, judge, type Transcript } from './checks.js';
import { type Entry, isOutcome, isSignOfLife, Probe, type Ruling, type Script, type Terms } from './probe.js';
import type { Heard, Line } from './stand-in.js';

export interface ExaminationOptions extends Terms {
  agent: string;
  connect: (name: string, hear: (heard: Heard) => void) => Promise<Line>;
  /** How long the consumer may take to send a reply again. */
  patienceMs: number;
  hasHandshake: boolean;
  /** The broker user from which alone the agent's replies count. */
  identity?: string | undefined;
  clock: Clock;
  random: Random;
}

const MAX_FLAWS = 10;

const GO: Ruling = { verdict: 'go' };
const ACCEPTED: Ruling = { verdict: 'accepted' };
const OVER = failure('stale-attempt', 'The attempt is over.');
const NO_CALLS = failure('forbidden', 'A task from `muster conform` can make no calls.');

const isAck = ({ reply }: Entry): boolean => reply.type === 'ack';
const hasOutcome = (entries: readonly Entry[]): boolean => entries.some(({ reply }) => isOutcome(reply));
const isStop = ({ ruling }: Entry): boolean => ruling?.verdict === 'stop';

const obliging: Script = ({ type }) =>
  type === 'ack' ? GO : type === 'call' ? { verdict: 'refused', error: NO_CALLS } : ACCEPTED;

const stopping: Script = (reply) => ({
  verdict: reply.type === 'ack' || isSignOfLife(reply) ? 'stop' : 'refused',
  error: OVER,
});

const forgetful: Script = (reply, earlier) => {
  if (reply.type === 'ack' && !earlier.some(isAck)) return undefined;
  return isOutcome(reply) && !hasOutcome(earlier) ? undefined : obliging(reply, earlier);
};

const canceling: Script = (reply, earlier) =>
  isSignOfLife(reply) || earlier.some(isStop) ? stopping(reply, earlier) : obliging(reply, earlier);

/** Sends an agent's consumers a few made-up tasks, one at a time, and notes what they do. */
export class Examination {
  private readonly name: string;
  private readonly probes = new Map<string, Probe>();
  private readonly flaws = new Set<string>();
  private isAnswerable = true;
  private hasInvalidOutcome = false;

  constructor(private readonly options: ExaminationOptions) {
    this.name = randomHex(options.random, 16);
  }

  async run(): Promise<Check[]> {
    const line = await this.options.connect(this.name, (heard) => this.hear(heard));
    let mayHearMore = true;
    try {
      const checks = judge(await Promise.race([this.examine(line), line.lost]), this.options);
      mayHearMore = checks.some(({ status }) => status === 'fail');
      return checks;
    } finally {
      await line.close(mayHearMore);
    }
  }

  private async examine(line: Line): Promise<Transcript> {
    const { clock, leaseMs, hasHandshake } = this.options;
    const worked = await this.work(line);
    const transcript: Transcript = { worked, flaws: this.flaws, isAnswerable: this.isAnswerable };
    if (hasHandshake && this.isAnswerable && worked.entries.some(isAck)) {
      transcript.stopped = await this.deliver(line, this.probe('stopped', stopping));
      transcript.corrupted = await this.deliver(line, this.probe('corrupted', stopping), FALSE_HASH);
      if (worked.entries.some(({ reply }) => isSignOfLife(reply)))
        transcript.canceled = await this.cancel(line);
      // Long enough for whatever should have fallen silent to give itself away.
      await sleep(clock, leaseMs);
      transcript.repliesBeforeRedelivery = transcript.stopped.entries.length;
      await this.deliver(line, transcript.stopped, undefined, this.options.patienceMs);
    }
    return transcript;
  }

  private async work(line: Line): Promise<Probe> {
    const { agent, patienceMs, timeoutMs, hasHandshake } = this.options;
    const probe = this.probe('worked', hasHandshake ? forgetful : obliging);
    await this.deliver(line, probe);
    if (probe.entries.length === 0 && this.flaws.size === 0) {
      const causes = `Its consumers may be busy, or may not reply to the exchange muster.replies with the task's reply_to as the key.`;
      throw new CliError('no-reply', `${agent} said nothing to a task in the time of --timeout.\n${causes}`);
    }
    if (probe.entries.length === 0 || !this.isAnswerable || (hasHandshake && !probe.entries.some(isAck)))
      return probe;
    const hasBegun = (entries: readonly Entry[]): boolean =>
      entries.some((entry) => !isAck(entry) || entry.ruling === GO);
    if (hasHandshake && !(await probe.until(hasBegun, patienceMs))) return probe;
    await probe.until((entries) => hasOutcome(entries) || this.hasInvalidOutcome, timeoutMs + patienceMs);
    if (hasHandshake && hasOutcome(probe.entries))
      await probe.until(
        (entries) => entries.some(({ reply, ruling }) => isOutcome(reply) && ruling),
        patienceMs,
      );
    return probe;
  }

  private async cancel(line: Line): Promise<Probe> {
    const probe = await this.deliver(line, this.probe('canceled', canceling));
    await probe.until((entries) => entries.some(isStop) || hasOutcome(entries), this.options.patienceMs);
    return probe;
  }

  /** Resolves at the first reply to this delivery, or to no probe at all. */
  private async deliver(line: Line, probe: Probe, hash = probe.hash, limitMs = this.options.timeoutMs) {
    const [replies, flaws] = [probe.entries.length, this.flaws.size];
    line.send(probe.body, hash);
    await probe.until((entries) => entries.length > replies || this.flaws.size > flaws, limitMs);
    return probe;
  }

  private probe(purpose: string, script: Script): Probe {
    const { clock, random, input, leaseMs, timeoutMs } = this.options;
    const id = `conform-${this.name}-${purpose}`;
    const probe = new Probe(clock, id, randomHex(random, 32), { input, leaseMs, timeoutMs }, script);
    this.probes.set(id, probe);
    return probe;
  }

  private hear({ reply, isPersistent, user, answer }: Heard): void {
    const { identity, hasHandshake } = this.options;
    const probe = this.probes.get(reply.id ?? '');
    if (!answer && hasHandshake) {
      this.isAnswerable = false;
      this.note('A reply can get no verdict: set its reply_to to amq.rabbitmq.reply-to.');
    }
    if (identity !== undefined && user !== identity) this.note(`A reply's user_id is not ${identity}.`);
    if (reply.type === 'invalid') {
      const { id = '', claimedType: type = '', nonce, key, error } = reply;
      this.hasInvalidOutcome ||= type === 'result' || type === 'failure';
      this.note(error.message);
      answer?.({ id, type, nonce, key, verdict: 'refused', error });
    } else if (probe) {
      if (reply.token !== probe.token) this.note(`A ${reply.type} does not have its task's token.`);
      if (!isPersistent && isOutcome(reply)) this.note(`A ${reply.type} is not persistent.`);
      probe.hear(reply, answer);
    } else {
      this.note(`A ${reply.type} does not have its task's id.`);
    }
    for (const each of this.probes.values()) each.wake();
  }

  private note(flaw: string): void {
    if (this.flaws.size < MAX_FLAWS) this.flaws.add(flaw);
  }
}
