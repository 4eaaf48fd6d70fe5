import { spawnSync } from 'node:child_process';

export interface Command {
  program: string;
  args: string[];
  cwd?: string;
}

/** Runs a command to its end, and fails the benchmark if it fails. */
export function execute({ program, args, cwd }: Command): { seconds: number; stdout: string; stderr: string } {
  const started = performance.now();
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, encoding: 'utf8', maxBuffer: 2 ** 28 });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} failed:\n${stdout}\n${stderr}`);
  return { seconds: (performance.now() - started) / 1000, stdout, stderr };
}

export type Job = () => unknown;

/** The median seconds of each job. They take turns, so that a busy moment hits them alike. */
export async function medians<Name extends string>(
  jobs: Record<Name, Job>,
  rounds: number,
): Promise<Record<Name, number>> {
  const times = new Map(Object.keys(jobs).map((name) => [name, [] as number[]]));
  for (let round = 0; round < rounds; round++) {
    for (const [name, job] of Object.entries<Job>(jobs)) {
      const started = performance.now();
      await job();
      times.get(name)?.push((performance.now() - started) / 1000);
    }
  }
  return Object.fromEntries(
    [...times].map(([name, all]) => [name, all.sort((a, b) => a - b)[Math.floor(rounds / 2)]]),
  ) as Record<Name, number>;
}

/** The peak resident memory of a Node program, in MB. */
export function peakMegabytes({ program, args }: Command): number {
  const report = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';
  return (
    Number(
      execute({ program, args: ['--import', report, ...args] })
        .stderr.trim()
        .split('\n')
        .at(-1),
    ) / 1024
  );
}
