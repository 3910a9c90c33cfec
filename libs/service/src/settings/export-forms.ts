import { type Form, matching, secret } from './forms.js';

export const share: Form<number> = {
  expected: 'a number from 0 to 1, such as 0.05',
  parse: (text) => (/^(?:\d+\.?\d*|\.\d+)$/.test(text) && Number(text) <= 1 ? Number(text) : undefined),
};

/** Every export shows it, so it can hold no password. */
export const iriBase = matching(
  /^https?:\/\/[\w.-]+(?::\d{1,5})?(?:\/[\w.~%-]*)*$/,
  'an http:// or https:// URL under a name that you control, with no password or query',
);

export const authorization = secret(
  matching(
    /^(?:\w+ [!-~]+|[!-9;-~]+:[ -~]*)$/,
    'KEY:SECRET, or a whole Authorization header such as Bearer TOKEN',
  ),
);
