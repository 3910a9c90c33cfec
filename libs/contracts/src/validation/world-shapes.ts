import { BOOLEAN, KEY } from './rules.js';
import { Optional, Required } from './shape.js';

export class SourceShape {
  @Required(KEY) name!: string;
  @Required(KEY) version!: string;
}

export class DrainShape {
  @Required(KEY) build!: string;
  /** Lets the build work again. */
  @Optional(BOOLEAN) undo?: boolean;
}
