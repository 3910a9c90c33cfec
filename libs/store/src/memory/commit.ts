import { pointerTo, type Effect, type Pointer } from '#contracts';
import type { Admission, Commit, CommitResult, LogCommit, LogOutcome } from '../store.js';
import { Gate, GateState } from './gate.js';
import { getOrAdd } from './maps.js';
import type { NamespaceState } from './namespace-state.js';
import { Allowance } from './pace.js';

/** Whether the store, with so many more bytes, would use less than this share of its limit. */
export type HasMemory = (bytes: number, percent: number) => boolean;

/** One commit on its way into a namespace. It mirrors `redis/lua/commit.lua`. */
export class CommitWriter {
  /** As in Redis, the outcome of a commit that wrote nothing is not kept. */
  hasWritten = false;
  private readonly gates = new Map<string, Gate>();
  private readonly woken = new Set<string>();
  private readonly outbox = new Set<Pointer>();

  constructor(
    private readonly state: NamespaceState,
    private readonly commit: Commit,
    private readonly hasMemory: HasMemory,
  ) {}

  apply(): CommitResult {
    const { state, commit } = this;
    if (this.headOf(commit.policy.log) !== commit.policy.head) return { status: 'stale-policy' };
    for (const pointer of commit.delivered) if (state.takeFromOutbox(pointer)) this.hasWritten = true;
    this.openGates();
    const outcomes = commit.logs.map((change) => this.guard(change) ?? this.write(change));
    this.workGates();
    const windows = [...this.gates]
      .filter(([, gate]) => gate.showsWindow)
      .map(([agent, gate]) => [agent, gate.state.window.calls] as const);
    return { status: 'done', outcomes, outbox: [...this.outbox], windows: Object.fromEntries(windows) };
  }

  private headOf(log: string): string {
    return this.state.logs.get(log)?.head ?? '';
  }

  private guard(change: LogCommit): LogOutcome | undefined {
    if (this.headOf(change.log) !== change.expectedHead) return { status: 'stale' };
    if (change.unhalted?.some((log) => this.state.halted.has(log))) return { status: 'halted' };
    return change.admission && this.refusalAtDoor(change.admission, this.growthOf(change));
  }

  private refusalAtDoor(admission: Admission, bytes: number): LogOutcome | undefined {
    const { indexes } = this.state;
    const reached = admission.ceilings.find(({ index, limit }) => (indexes.get(index)?.size ?? 0) >= limit);
    if (reached) return { status: 'at-ceiling', index: reached.index, limit: reached.limit };
    if (this.state.bytes + bytes > admission.maxBytes) return { status: 'over-bytes' };
    return this.hasMemory(bytes, admission.maxMemoryPercent) ? undefined : { status: 'over-memory' };
  }

  private growthOf({ log, append }: LogCommit): number {
    const added = append?.entries.reduce((sum, entry) => sum + Buffer.byteLength(entry), 0) ?? 0;
    return added - (append?.replace ? (this.state.logs.get(log)?.bytes ?? 0) : 0);
  }

  private write(change: LogCommit): LogOutcome {
    const { append } = change;
    if (append) {
      const growth = this.growthOf(change);
      const log = getOrAdd(this.state.logs, change.log, () => ({ head: '', entries: [], bytes: 0 }));
      if (append.replace) log.entries = [];
      for (const entry of append.entries) log.entries.push(entry);
      log.head = append.head;
      log.bytes += growth;
      this.state.bytes += growth;
      if (change.dataKey !== undefined) this.state.setDataKey(change.log, change.dataKey);
    }
    let changed = 0;
    for (const effect of change.effects) if (this.applyEffect(change.log, effect)) changed += 1;
    if (append || changed > 0) this.hasWritten = true;
    return change.isRepair ? { status: 'committed', changed } : { status: 'committed' };
  }

  /** Answers whether it made a difference. */
  private applyEffect(log: string, effect: Effect): boolean {
    const { state } = this;
    switch (effect.type) {
      case 'index': {
        const index = state.index(effect.index);
        const isNew = !index.has(effect.member);
        if (index.set(effect.member, effect.score)) this.hasWritten = true;
        return isNew;
      }
      case 'unindex':
        return state.unindex(effect.index, effect.member);
      case 'summarise':
        return replace(state.summaries, log, effect.summary);
      case 'wake':
        return state.due.timers.lower(log, effect.atMs);
      case 'reset-timer':
        return effect.atMs === undefined
          ? state.due.timers.delete(log)
          : state.due.timers.set(log, effect.atMs);
      case 'send':
        return this.send(log, pointerTo(log, effect.key));
      case 'enqueue': {
        const { fairnessKey, priority, isRetry } = effect;
        const pointer = pointerTo(log, effect.key);
        return this.gate(effect.agent).enqueue({ pointer, fairnessKey, priority, isRetry });
      }
      case 'begin': {
        const pointer = pointerTo(log, effect.key);
        const wasInOutbox = this.takeFromOutbox(pointer);
        return this.gate(effect.agent).begin(pointer, effect.fairnessKey) || wasInOutbox;
      }
      case 'renew-lease': {
        const pointer = pointerTo(log, effect.key);
        state.due.leases.set(pointer, effect.untilMs);
        return replace(state.leaseEnds, pointer, effect.untilMs);
      }
      case 'release':
        return this.release(pointerTo(log, effect.key), effect);
      case 'hold-gate':
        return this.gate(effect.agent).hold(effect.untilMs);
      case 'wake-gate':
        this.woken.add(effect.agent);
        return state.due.gates.lower(effect.agent, this.commit.nowMs);
      case 'halt': {
        const isNew = !state.halted.has(effect.log);
        state.halted.add(effect.log);
        return isNew;
      }
      case 'unhalt':
        return state.halted.delete(effect.log);
    }
  }

  private send(log: string, pointer: Pointer): boolean {
    if (this.state.due.outbox.has(pointer)) return false;
    getOrAdd(this.state.sends, log, () => new Set()).add(pointer);
    this.putInOutbox(pointer);
    return true;
  }

  private release(pointer: Pointer, { agent, tokens, call }: Extract<Effect, { type: 'release' }>): boolean {
    const wasInOutbox = this.takeFromOutbox(pointer);
    const hadLease = this.state.leaseEnds.delete(pointer);
    this.state.due.leases.delete(pointer);
    const wasAtGate = agent !== '' && this.gate(agent).release(pointer, tokens, call);
    return wasInOutbox || hadLease || wasAtGate;
  }

  private putInOutbox(pointer: Pointer): void {
    this.state.due.outbox.set(pointer, this.commit.redeliverAtMs);
    this.outbox.add(pointer);
    this.hasWritten = true;
  }

  private takeFromOutbox(pointer: Pointer): boolean {
    this.outbox.delete(pointer);
    return this.state.takeFromOutbox(pointer);
  }

  private openGates(): void {
    const { gates, allowances } = this.state;
    for (const [agent, rules] of Object.entries(this.commit.gates)) {
      const rule = rules.rate;
      const rate = rule && { rule, allowance: getOrAdd(allowances, rule.name, () => new Allowance()) };
      const state = getOrAdd(gates, agent, () => new GateState());
      this.gates.set(agent, new Gate(state, rules, rate, this.commit.nowMs));
    }
  }

  private gate(agent: string): Gate {
    const gate = this.gates.get(agent);
    if (!gate) throw new Error(`The commit has no rules for the gate of ${agent}.`);
    return gate;
  }

  private workGates(): void {
    const timers = this.state.due.gates;
    // The first gate to be worked takes all that a shared rate has saved up, so that place goes round.
    const inOrder = [...this.gates].sort(([, a], [, b]) => a.state.pace.drewAtMs - b.state.pace.drewAtMs);
    for (const [agent, gate] of inOrder) {
      const { sent, wakeAtMs } = gate.work();
      for (const pointer of sent) this.putInOutbox(pointer);
      // A woken gate stays due: the rules that came with this commit may be the old ones.
      if (this.woken.has(agent)) continue;
      if (wakeAtMs === undefined) timers.delete(agent);
      else timers.set(agent, wakeAtMs);
    }
  }
}

/** Answers whether the value is new. */
function replace<Value>(map: Map<string, Value>, key: string, value: Value): boolean {
  const isNew = map.get(key) !== value;
  map.set(key, value);
  return isNew;
}
