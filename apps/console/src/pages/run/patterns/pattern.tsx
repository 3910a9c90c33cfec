import type { ComponentType } from 'react';
import { Conversation } from './conversation.js';
import { Crew } from './crew.js';
import { Cycle } from './cycle.js';
import { Parts, type PatternProps } from './parts.js';
import { Verify } from './verify.js';
import { Vote } from './vote.js';
import './patterns.css';

const VIEWS: Record<string, ComponentType<PatternProps>> = {
  task: Conversation,
  vote: Vote,
  verify: Verify,
  crew: Crew,
  cycle: Cycle,
};

/** What went on within a step, in the view that suits its kind. */
export function Pattern(props: PatternProps) {
  const View = VIEWS[props.step.kind] ?? Parts;
  return props.detail.events.length > 0 && <View {...props} />;
}
