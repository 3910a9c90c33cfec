import { BlockList, isIP } from 'node:net';

const LOOPBACK_HOSTS = new Set(['localhost', '127.0.0.1', '[::1]']);
const RANGE = /^([\da-f.:]+)\/(\d+)$/i;

/** What IANA's special-purpose registries keep from the public internet, with multicast and tunnels. */
const RESERVED = rangesOf(
  `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 192.0.2.0/24
  192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
  2001::/23 2001:db8::/32 2002::/16 3fff::/20`.split(/\s+/),
);
/** No other IPv6 address is public, and that includes those which embed an IPv4 address. */
const GLOBAL_IPV6 = rangesOf(['2000::/3']);
const LOOPBACK = rangesOf(['127.0.0.0/8', '::1/128']);

function familyOf(address: string): 'ipv4' | 'ipv6' {
  return isIP(address) === 6 ? 'ipv6' : 'ipv4';
}

function rangesOf(entries: readonly string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const [, network = '', bits] of entries.map((entry) => RANGE.exec(entry) ?? []))
    if (bits) list.addSubnet(network, Number(bits), familyOf(network));
  return (address) => list.check(address, familyOf(address));
}

const isPublic = (address: string): boolean =>
  (isIP(address) === 4 || GLOBAL_IPV6(address)) && !RESERVED(address);

/**
 * Where the operator lets a coordinator call. An entry is an origin, an origin whose host begins with `*.`,
 * the word `loopback`, or a range of addresses such as `10.0.0.0/8` to which the listed names may lead.
 */
export class AllowList {
  private readonly isInRange: (address: string) => boolean;

  constructor(
    private readonly entries: readonly string[],
    /** The setting that it comes from. */
    readonly variable: string,
  ) {
    this.isInRange = rangesOf(entries);
  }

  /** Why the URL may not be called, if that is so. */
  objectionTo(url: URL): string | undefined {
    if (url.protocol !== 'http:' && url.protocol !== 'https:') return 'the URL must be http or https.';
    if (url.username || url.password) return 'the URL must hold no credentials.';
    const isListed = this.entries.some((entry) =>
      entry === 'loopback' ? LOOPBACK_HOSTS.has(url.hostname) : covers(entry, url.origin),
    );
    return isListed ? undefined : `${url.origin} is not in the coordinator's ${this.variable}.`;
  }

  /** Whether a listed name may lead to this address. Whoever runs the name's DNS chooses it. */
  letsResolve(hostname: string, address: string): boolean {
    if (hostname === 'localhost') return LOOPBACK(address);
    return isPublic(address) || this.isInRange(address);
  }
}

function covers(entry: string, origin: string): boolean {
  const [scheme = '', domain] = entry.split('*');
  return domain === undefined ? entry === origin : origin.startsWith(scheme) && origin.endsWith(domain);
}
