import type { Settings } from '#service';

export interface OidcSettings {
  issuer: string;
  audience: string;
  /** Absent, it is found by discovery. */
  jwksUrl: string | undefined;
  algorithms: string[];
  claims: { roles: string; namespaces: string; grants: string | undefined };
}

/** Undefined unless an issuer is set. Throws if the settings are only half there. */
export function oidcSettingsIn(settings: Partial<Settings>): OidcSettings | undefined {
  const { oidcIssuer: issuer, oidcAudience: audience, oidcJwksUrl: jwksUrl } = settings;
  const { oidcAlgorithms: algorithms, oidcRolesClaim: roles, oidcNamespacesClaim: namespaces } = settings;
  if ((issuer ?? audience ?? jwksUrl) === undefined) return undefined;
  if (!issuer || !audience || !algorithms || !roles || !namespaces)
    throw new Error('OIDC needs both MUSTER_OIDC_ISSUER and MUSTER_OIDC_AUDIENCE.');
  return {
    issuer,
    audience,
    jwksUrl,
    algorithms,
    claims: { roles, namespaces, grants: settings.oidcGrantsClaim },
  };
}
