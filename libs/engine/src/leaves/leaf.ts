import type { Step } from '#definitions';
import type { Node, Outcome } from '../kernel/node.js';
import type { Recorder } from '../kernel/recorder.js';
import type { Closed } from '../patterns/pattern.js';

/**
 * A kind of step that touches the world. It records its own events, and answers an outcome when its node
 * should close. A refusal that it lets escape fails its step.
 */
export interface Leaf<S extends Step> {
  begin(recorder: Recorder, node: Node<S>): Outcome | undefined;
  /** The node's `dueAt` has come. */
  due?(recorder: Recorder, node: Node<S>): Outcome | undefined;
  /** A step that the leaf opened has closed. */
  childClosed?(recorder: Recorder, node: Node<S>, child: Closed): Outcome | undefined;
  /** The node is about to be closed from outside. */
  abandon?(recorder: Recorder, node: Node<S>, reason: string): void;
}
