import { GRANT } from '#contracts';
import type { Reader } from './field.js';
import { atMost, matching, reference, setOf, setOrNone } from './readers.js';

const MAX_GRANTS = 100;

const grant = matching(GRANT, 'a word of up to 63 characters, such as payments:write');

/** Every task carries them. */
export const grants = atMost(MAX_GRANTS, setOrNone(grant));

export const peers = setOrNone(reference('Agent'));

export const submitters = setOf(
  matching(/^(?!role:$)[^\s\p{Cc}]{1,255}$/u, 'the name of a principal, or role: and the name of a role'),
);

const brokerUser = matching(/^[!-~]{1,255}$/, "true, or a broker user's name");

export const brokerIdentity: Reader<true | string | undefined> = (field) =>
  typeof field.value === 'boolean' ? field.value || undefined : brokerUser(field);
