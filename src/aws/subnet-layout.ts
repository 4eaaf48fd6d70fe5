import { formatRange, parseRange } from '../spec/cidr.js';
import { MAX_ZONES } from './fields.js';

export interface ZoneSubnets {
  private: string;
  public: string;
}

/**
 * The subnets of the zone at `index`. A private one is an eighth of the VPC, and at least a /26; the public ones,
 * which hold only gateways and load balancers, follow them. This is stored in users' networks, so it never changes.
 */
export function subnetsOf(vpcCidr: string, index: number): ZoneSubnets {
  const { first, prefix } = parseRange(vpcCidr);
  const privatePrefix = Math.min(prefix + 3, 26);
  const publicPrefix = privatePrefix + 2;
  const size = (bits: number): number => 2 ** (32 - bits);
  return {
    private: formatRange(first + index * size(privatePrefix), privatePrefix),
    public: formatRange(first + MAX_ZONES * size(privatePrefix) + index * size(publicPrefix), publicPrefix),
  };
}
