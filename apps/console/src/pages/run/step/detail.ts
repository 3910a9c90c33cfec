import type { EventView, JsonObject, StepDetail } from '#contracts';
import { useReading, useRun } from '../run-context.js';

export const useDetail = (path: string) => useReading<StepDetail>('step', { path });

/** With what a reveal has shown in place of the masks. */
export function useUnmasked(detail: StepDetail): StepDetail {
  const { unmasked } = useRun();
  return {
    ...detail,
    events: detail.events.map(unmasked),
    parts: detail.parts.map((part) => ({
      ...part,
      opening: unmasked(part.opening),
      closing: part.closing && unmasked(part.closing),
    })),
  };
}

export const eventsOf = ({ events }: StepDetail, ...types: string[]): EventView[] =>
  events.filter(({ type }) => types.includes(type));

export const latest = (detail: StepDetail, ...types: string[]): JsonObject | undefined =>
  eventsOf(detail, ...types).at(-1)?.data;

export const keyOf = ({ path }: { path: string }): string => path.slice(path.lastIndexOf('/') + 1);
