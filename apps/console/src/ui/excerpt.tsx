import { useState } from 'react';
import { count } from './format.js';

const SHOWN_CHARACTERS = 400;

/** A text of any length, within a line of prose. A long one is shown whole only on request. */
export function Excerpt({ text, keeps = 'start' }: { text: string; keeps?: 'start' | 'end' }) {
  const [isWhole, setWhole] = useState(false);
  if (text.length <= 2 * SHOWN_CHARACTERS) return text;
  const cut = keeps === 'start' ? `${text.slice(0, SHOWN_CHARACTERS)}…` : `…${text.slice(-SHOWN_CHARACTERS)}`;
  const shown = isWhole ? text : cut;
  return (
    <>
      {keeps === 'start' && shown}
      <button type="button" className="excerpt" aria-expanded={isWhole} onClick={() => setWhole(!isWhole)}>
        {isWhole ? 'Show less' : `Show ${count(text.length - SHOWN_CHARACTERS)} more characters`}
      </button>
      {keeps === 'end' && shown}
    </>
  );
}
