import 'reflect-metadata';

export type { ExtendedKeyUsage, Extension } from '@peculiar/x509';

// The library throws unless the polyfill has run, and a bundler may reorder static imports across chunks.
export const x509: typeof import('@peculiar/x509') = await import('@peculiar/x509');
