import { hash } from 'node:crypto';
import type { Json, JsonObject, XapiStatement } from '#contracts';

export type Verb = 'handed-off' | 'received' | 'decided' | 'reached-consensus' | 'failed' | 'reviewed';

/** The same parts give the same UUID. It has the form of version 5, which xAPI's validators know. */
export function uuidOf(...parts: (string | number)[]): string {
  const hex = hash('sha1', JSON.stringify(parts));
  const variant = ((Number.parseInt(hex.charAt(16), 16) & 0x3) | 0x8).toString(16);
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-5${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
}

/** One namespace's names in xAPI, all under a base that the operator controls. */
export class Vocabulary {
  private readonly base: string;

  constructor(
    base: string,
    readonly namespace: string,
  ) {
    this.base = base.replace(/\/+$/, '');
  }

  verb(verb: Verb): XapiStatement['verb'] {
    return { id: `${this.base}/verbs/${verb}`, display: { 'en-US': verb.replace('-', ' ') } };
  }

  /** People and agents have home pages of their own, so that neither can pass for the other. */
  actor(kind: 'agents' | 'people' | 'services', name: string): JsonObject {
    const homePage =
      kind === 'agents' ? `${this.base}/namespaces/${this.namespace}/agents` : `${this.base}/${kind}`;
    return { objectType: 'Agent', name, account: { homePage, name } };
  }

  group(member: JsonObject[]): JsonObject {
    return { objectType: 'Group', member };
  }

  /** `path` must need no escaping. */
  activity(path: string, type: string, name: string): JsonObject {
    return {
      objectType: 'Activity',
      id: `${this.base}/namespaces/${this.namespace}/${path}`,
      definition: { type: `${this.base}/activity-types/${type}`, name: { und: name } },
    };
  }

  extensions(values: Record<string, Json | undefined>): JsonObject {
    const extensions: JsonObject = {};
    for (const [key, value] of Object.entries(values))
      if (value !== undefined) extensions[`${this.base}/extensions/${key}`] = value;
    return extensions;
  }
}
