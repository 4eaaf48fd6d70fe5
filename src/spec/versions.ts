import compare from 'semver/functions/compare.js';

/** `4.20` of `4.20.8`. */
export function minorOf(version: string): string {
  return version.split('.').slice(0, 2).join('.');
}

export function isMinorOnly(version: string): boolean {
  return minorOf(version) === version;
}

/** Orders two versions. A bare minor equals each of its patches. */
export function compareVersions(a: string, b: string): number {
  return isMinorOnly(a) || isMinorOnly(b) ? compare(`${minorOf(a)}.0`, `${minorOf(b)}.0`) : compare(a, b);
}

/** How many minors `older` is behind `newer`; infinite across majors. */
export function minorsBehind(older: string, newer: string): number {
  const [a, b] = [older.split('.'), newer.split('.')];
  return a[0] === b[0] ? Number(b[1]) - Number(a[1]) : Number.POSITIVE_INFINITY;
}
