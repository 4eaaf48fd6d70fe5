export type Severity = 'error' | 'warning';

/** The way to a value in the cluster file: map keys and list positions. */
export type Path = readonly (string | number)[];

/** Something wrong with a value, before it has been traced to a line. */
export interface Problem {
  severity: Severity;
  rule: string;
  path: Path;
  message: string;
  hint: string;
  /** Other values that the verdict rests on. It is dropped when one of them is itself invalid. */
  reads?: Path[];
  /** Point at the key and not at its value. */
  atKey?: boolean;
}

/** A problem, traced to the file that wrote the value. Lines and columns count from 1. */
export interface Finding {
  severity: Severity;
  rule: string;
  path: string;
  file: string;
  line: number;
  column: number;
  message: string;
  hint: string;
}

type Report = (rule: string, path: Path, message: string, hint: string, reads?: Path[]) => Problem;

const report =
  (severity: Severity): Report =>
  (rule, path, message, hint, reads) => ({ severity, rule, path, message, hint, reads });

export const fault: Report = report('error');
export const caution: Report = report('warning');

export function hasErrors(items: readonly { severity: Severity }[]): boolean {
  return items.some((item) => item.severity === 'error');
}

/** Spells a path as people type it: `pools.gpu.taints[0].key`. */
export function formatPath(path: Path): string {
  return path.map((step, i) => (typeof step === 'number' ? `[${step}]` : i === 0 ? step : `.${step}`)).join('');
}
