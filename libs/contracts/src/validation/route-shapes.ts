import { MAX_RECORDED_REASON_LENGTH } from '../access.js';
import type { PromotionRequest } from '../route.js';
import { BOOLEAN, text } from './rules.js';
import { Optional } from './shape.js';

/** The engine asks for a reason where one is due, so that a missing one and a blank one get the same answer. */
const REASON = text(MAX_RECORDED_REASON_LENGTH);

export class PromotionShape implements PromotionRequest {
  @Optional(BOOLEAN) override?: boolean;
  @Optional(REASON) reason?: string;
}

export class NewFamilyShape {
  @Optional(REASON) reason?: string;
}
