import { createHash } from 'node:crypto';

export function digest(text: string, length = 16): string {
  return createHash('sha256').update(text).digest('hex').slice(0, length);
}

/** `name-HASH` within `limit` characters. The hash covers `identity`, so cutting the name cannot cause a collision. */
export function hashedName(name: string, limit: number, identity = name, hashLength = 8): string {
  return `${name.slice(0, limit - hashLength - 1).replace(/-+$/, '')}-${digest(identity, hashLength)}`;
}

/** The name itself where it fits, else a stable short form. */
export function fitName(name: string, limit: number, hashLength = 6): string {
  return name.length <= limit ? name : hashedName(name, limit, name, hashLength);
}
