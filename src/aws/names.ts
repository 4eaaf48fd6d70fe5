import { hashedName } from '../support/names.js';

/** Starts the names of a cluster's IAM resources. IAM is global, so the hash covers the region too. */
export function iamPrefix({ name, region }: { name: string; region: string }): string {
  return hashedName(name, 32, `${name}/${region}`);
}
