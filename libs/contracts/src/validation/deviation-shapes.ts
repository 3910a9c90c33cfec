import { MAX_DEVIATION_TEXT_LENGTH } from '../deviation.js';
import { KEY, prose } from './rules.js';
import { Required } from './shape.js';

export class ResolutionShape {
  @Required(prose(MAX_DEVIATION_TEXT_LENGTH)) correction!: string;
}

export class AssignmentShape {
  @Required(KEY) owner!: string;
}
