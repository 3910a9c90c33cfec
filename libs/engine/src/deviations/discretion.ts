import {
  differences,
  isObject,
  type Json,
  keysOfPointer,
  MASK,
  type Payload,
  pointerPart,
  type WorldModel,
} from '#contracts';
import type { Run } from '../kernel/run.js';
import { fewFields } from './bounds.js';

// The register is neither sealed nor erased. All that it takes from a run's payloads and free texts passes through here.

export const shownText = ({ veil }: Run, text: string): string =>
  veil?.failure({ code: '', message: text }).message ?? text;

export function shownModel({ veil }: Run, model: Payload | undefined): WorldModel | undefined {
  const shown = model && (veil ? veil.value(model) : model.value);
  if (!isObject(shown)) return undefined;
  const { rules, sources } = shown;
  return { rules, sources: isObject(sources) ? sources : undefined } as WorldModel;
}

/** Keys within a masked field are as sensitive as its values, so a path ends where the mask begins. */
function upToMask(path: string, shown: Json | undefined): string {
  let reached = '';
  for (const key of keysOfPointer(path)) {
    if (shown === MASK) break;
    shown = typeof shown === 'object' && shown !== null ? (shown as Record<string, Json>)[key] : undefined;
    reached += pointerPart(key);
  }
  return reached;
}

/** Where two values differ, and nothing of how. Undefined unless both are at hand. */
export function differingFields(
  run: Run,
  one: Payload | undefined,
  other: Payload | undefined,
): string[] | undefined {
  if (!one || !other) return undefined;
  const { veil } = run;
  const sides = veil ? [veil.value(one), veil.value(other)] : [];
  const paths = differences(one.value, other.value).map(({ path }) => sides.reduce<string>(upToMask, path));
  return fewFields([...new Set(paths.map((path) => path && shownText(run, path)))]);
}
