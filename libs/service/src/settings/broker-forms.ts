import { isAgentsBrokerUser, NAME } from '#contracts';
import { type Form, secret } from './forms.js';
import { amqpUrls } from './url-forms.js';

export const trustedUsers: Form<string[]> = {
  expected: "broker users' names, separated by commas, and none that is an agent's own",
  parse(text) {
    const users = text.split(',').flatMap((user) => user.trim() || []);
    return users.some(isAgentsBrokerUser) ? undefined : users;
  },
};

/** A namespace is named again for each further address of a cluster. */
export const namespaceUrls: Form<Map<string, string[]>> = secret({
  expected: 'one or more of NAMESPACE=amqp://USER:PASSWORD@HOST/VHOST, separated by commas',
  parse(text) {
    const urlsOf = new Map<string, string[]>();
    // A comma may also be part of a password.
    for (const entry of text.split(/,(?=\s*(?:[^\s,:=]*\s*=\s*)?\w+:\/\/)/)) {
      const [, namespace = '', url = ''] = /^\s*([^\s=]*)\s*=(.*)$/s.exec(entry) ?? [];
      const urls = NAME.test(namespace) ? amqpUrls.parse(url) : undefined;
      if (!urls) return undefined;
      urlsOf.set(namespace, [...(urlsOf.get(namespace) ?? []), ...urls]);
    }
    return urlsOf;
  },
});
