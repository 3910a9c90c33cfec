import { CLIENT_ADDRESS, GRANT, ROLES } from '#contracts';
import type { Reader } from './field.js';
import { atMost, matching, reference, setOf, setOrNone } from './readers.js';

const MAX_GRANTS = 100;

const grant = matching(GRANT, 'a word of up to 63 characters, such as payments:write');

/** Every task carries them. */
export const grants = atMost(MAX_GRANTS, setOrNone(grant));

export const peers = setOrNone(reference('Agent'));

export const addressees = setOrNone((field) =>
  field.value === CLIENT_ADDRESS ? CLIENT_ADDRESS : reference('Agent')(field),
);

export const callers = setOf(
  matching(
    new RegExp(`^(role:(${ROLES.join('|')})|(?!role:)[^\\s\\p{Cc}]{1,260})$`, 'u'),
    `a caller's name, such as token:ci or oidc:SUBJECT, or role: and one of ${ROLES.join(', ')}`,
  ),
);

const brokerUser = matching(/^[!-~]{1,255}$/, "true, or a broker user's name");

export const brokerIdentity: Reader<true | string | undefined> = (field) =>
  typeof field.value === 'boolean' ? field.value || undefined : brokerUser(field);
