import { partitionOf } from '../../../aws/partition.js';
import { type OcmClient, quote } from '../../../ocm/client.js';
import type { CredentialRequest, StsPolicy, Version } from '../../../ocm/types.js';
import { compareVersions } from '../../../spec/versions.js';
import { SlipwayError } from '../../../support/errors.js';
import { once } from '../../../support/once.js';
import { isHosted, type RosaSpec } from '../spec.js';

export type OfferedVersion = Version & { raw_id: string };

/** Fills in one of OCM's policy templates. Some still spell out the commercial partition. */
export function fillPolicy(details: string, partition: string, values: Record<string, string>): string {
  const known: Record<string, string> = { ...values, partition };
  const text = details
    .replaceAll('arn:aws:', `arn:${partition}:`)
    .replace(/%\{(\w+)\}/g, (placeholder, name: string) => {
      if (name in known) return known[name] as string;
      throw new SlipwayError(
        'ocm',
        `A policy from OCM has the placeholder ${placeholder}, which this release does not know.`,
        { hint: 'Upgrade Slipway.' },
      );
    });
  return JSON.stringify(JSON.parse(text));
}

/** What OCM offers. It does not change during a run, so each list is read once. */
export class Catalog {
  constructor(
    private readonly ocm: OcmClient,
    private readonly spec: RosaSpec,
  ) {}

  readonly policies = once(
    async () =>
      new Map((await this.ocm.list<StsPolicy>('/aws_inquiries/sts_policies')).map((policy) => [policy.id, policy])),
  );

  readonly credentialRequests = once(() =>
    this.ocm.list<CredentialRequest>('/aws_inquiries/sts_credential_requests', { is_hypershift: isHosted(this.spec) }),
  );

  /** Newest first, without release candidates. */
  readonly versions = once(async (): Promise<OfferedVersion[]> => {
    const search = `enabled = 'true' AND rosa_enabled = 'true' AND channel_group = ${quote(this.spec.channel)}`;
    const versions = await this.ocm.list<Version>('/versions', {
      search,
      order: 'id desc',
      ...(isHosted(this.spec) && { product: 'hcp' }),
    });
    return versions
      .filter(
        (version): version is OfferedVersion =>
          (!isHosted(this.spec) || !!version.hosted_control_plane_enabled) &&
          /^\d+\.\d+\.\d+$/.test(version.raw_id ?? ''),
      )
      .sort((a, b) => compareVersions(b.raw_id, a.raw_id));
  });

  async policy(id: string, field: 'arn' | 'details'): Promise<string> {
    const value = (await this.policies()).get(id)?.[field];
    if (value) return value.replace(/^arn:aws:/, `arn:${partitionOf(this.spec.region)}:`);
    throw new SlipwayError('ocm', `OCM serves no ${field} for the policy ${id}.`);
  }

  /** The version itself, or the newest patch of a minor that is not above `ceiling`. */
  async resolve(wanted: string, ceiling = wanted): Promise<OfferedVersion | undefined> {
    return (await this.versions()).find(
      ({ raw_id }) => compareVersions(raw_id, wanted) === 0 && compareVersions(raw_id, ceiling) <= 0,
    );
  }
}
