import { type DeviationView, MAX_DEVIATION_TEXT_LENGTH, type WorldModel } from '#contracts';
import { cut, type ShelfLimits } from '../shelves.js';

/** Of the open deviations, and again of the corrected ones. */
export const DEVIATIONS_KEPT: ShelfLimits = { count: 2500, bytes: 2 * 1024 * 1024 };
export const MAX_FIELDS = 20;
const MAX_FIELD_LENGTH = 100;
const MAX_SOURCES = 20;

export const shortened = (text: string): string => cut(text, MAX_DEVIATION_TEXT_LENGTH);

export const fewFields = (fields: string[]): string[] =>
  fields.slice(0, MAX_FIELDS).map((field) => cut(field, MAX_FIELD_LENGTH));

/** The source that the deviation is about is always among those that are kept. */
function fewSources(model: WorldModel, source: string | undefined): WorldModel {
  if (!model.sources) return model;
  const kept = Object.entries(model.sources)
    .sort(([one], [other]) => Number(other === source) - Number(one === source))
    .slice(0, MAX_SOURCES);
  return { ...model, sources: Object.fromEntries(kept) };
}

export function bounded(deviation: DeviationView): DeviationView {
  const { cause, step, reason, correction, worldModel, source } = deviation;
  return {
    ...deviation,
    cause: shortened(cause),
    step: step && shortened(step),
    reason: reason && shortened(reason),
    correction: correction && shortened(correction),
    worldModel: worldModel && fewSources(worldModel, source),
  };
}
