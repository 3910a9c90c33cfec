import type { Json } from '#contracts';
import { agentsServing, type RouteStep } from '#definitions';
import type { Scope } from '../patterns/pattern.js';
import { barrierFor } from '../policy/barriers.js';
import { choose } from '../routes/choose.js';
import { checked, Evaluation, viewOf } from './evaluation.js';
import type { Node } from './node.js';
import { childPath } from './path.js';
import type { Recorder } from './recorder.js';
import { segmentFor, willVerify } from './run.js';

/** What a pattern may see and do for one move. `reads` gathers the nodes that its expressions read. */
export function scopeOf(recorder: Recorder, node: Node, reads: string[]): Scope<Json> {
  const { run } = recorder;
  const { limits, policy } = recorder.context;
  return {
    node,
    child: viewOf(run, node).child,
    state: node.state,
    limits,
    undoable: run.undoable,
    find: (path) => run.nodes.get(path),
    segmentFor: (key) => segmentFor(run, key),
    agentsOf: (step) => run.plan.agentsOf(step),
    agentsServing(contract) {
      const isBarred = (agent: string): number => (barrierFor(policy, agent, recorder.context) ? 1 : 0);
      return agentsServing(policy.catalog, contract)
        .filter((agent) => !willVerify(run, node, agent))
        .sort((one, other) => isBarred(one) - isBarred(other));
    },
    choose(contract, keyOf) {
      return choose(recorder, node as Node<RouteStep>, this.agentsServing(contract), keyOf);
    },
    describe: (agent) => policy.catalog.Agent.get(agent)?.description,
    payload: (value, what) => recorder.admit(checked(value, what, limits)),
    evaluate(template, what, key) {
      const evaluation = new Evaluation(
        run,
        key === undefined ? node.path : childPath(node.path, key),
        limits,
      );
      const payload = evaluation.payload(template, what);
      reads.push(...(evaluation.reads ?? []));
      return evaluation.passedOn(payload) ? payload : recorder.admit(payload);
    },
  };
}
