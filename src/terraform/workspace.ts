import { randomUUID } from 'node:crypto';
import { access, copyFile, mkdir, mkdtemp, readdir, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import pLimit from 'p-limit';
import type { Action } from '../engine/stage.js';
import type { Backend } from '../engine/store.js';
import { absentOn } from '../support/errors.js';
import { type Files, writeFiles } from '../support/files.js';
import { stableJson } from '../support/json.js';
import { digest } from '../support/names.js';
import { homeDir } from '../support/paths.js';
import { isRunning, thisMachine } from '../support/process.js';
import { toTerraformJson } from './expression.js';
import type { Variables } from './part.js';
import { findTerraform, type Message, runTerraform, terraformEnv } from './program.js';
import { MAIN_FILE } from './root.js';

export interface Configuration {
  files: Files;
  variables: Variables;
  /** Without one, the state is empty. */
  backend?: Backend;
  /** Ids by address. An address that state has already is left alone. */
  imports?: Record<string, string>;
}

/** The cloud's side of a call. */
export interface Credentials {
  env(): Promise<NodeJS.ProcessEnv>;
  /** The better error, where OpenTofu failed because the sign-in ran out. */
  explain(error: unknown): Promise<unknown>;
}

export interface TerraformPlan {
  file: string;
  changes: { address: string; action: Action }[];
  imports: string[];
  /** Those whose creation was cut short. */
  tainted: string[];
  /** The ids of what exists, by address. */
  ids: Record<string, string>;
  /** The root outputs that would change. */
  outputs: string[];
}

export interface PlanOptions {
  mode?: 'normal' | 'destroy' | 'refresh-only';
  targets?: string[];
}

const ACTIONS = new Set<string>(['create', 'update', 'replace', 'delete'] satisfies Action[]);
const LOCK_FILE = '.terraform.lock.hcl';
// Terraform's provider cache is not safe for two inits at once.
const oneInitAtATime = pLimit(1);

const exists = (path: string): Promise<boolean> =>
  access(path).then(
    () => true,
    () => false,
  );

/** One configuration on disk, in a folder that no other run uses. */
export class Workspace {
  private constructor(
    private readonly program: string,
    private readonly dir: string,
    private readonly configuration: Configuration,
    private readonly credentials: Credentials,
    private readonly signal: AbortSignal,
    private dataDir: string,
  ) {}

  static async open(configuration: Configuration, credentials: Credentials, signal: AbortSignal): Promise<Workspace> {
    const { files, variables, backend, imports = {} } = configuration;
    const [program, dir] = await Promise.all([findTerraform(), newRunDir()]);
    const blocks = Object.entries(imports).map(([to, id]) => ({ to, id: toTerraformJson(id) }));
    await writeFiles(dir, {
      ...files,
      'terraform.tfvars.json': stableJson(variables),
      'run.tf.json': stableJson({
        terraform: { backend: backend?.block },
        import: blocks.length > 0 ? blocks : undefined,
      }),
    });
    const workspace = new Workspace(program, dir, configuration, credentials, signal, join(dir, '.terraform'));
    await oneInitAtATime(() => workspace.#init()).catch(async (error: unknown) => {
      await workspace.close();
      throw error;
    });
    return workspace;
  }

  /** Takes no lock: whoever applies the result holds the lease, and OpenTofu refuses a plan whose state has moved on. */
  async plan({ mode = 'normal', targets = [] }: PlanOptions = {}): Promise<TerraformPlan> {
    const plan: TerraformPlan = {
      file: `${randomUUID()}.tfplan`,
      changes: [],
      imports: [],
      tainted: [],
      ids: {},
      outputs: [],
    };
    const flags = [...(mode === 'normal' ? [] : [`-${mode}`]), ...targets.map((target) => `-target=${target}`)];
    await this.#run(
      ['plan', '-json', '-lock=false', `-out=${plan.file}`, ...flags],
      ({ type, change, hook, outputs = {} }) => {
        if (hook?.id_value) plan.ids[hook.resource.addr] = hook.id_value;
        plan.outputs.push(...Object.keys(outputs).filter((name) => outputs[name]?.action !== 'noop'));
        if (type !== 'planned_change' || !change) return;
        if (change.reason === 'tainted') plan.tainted.push(change.resource.addr);
        if (change.importing) plan.imports.push(change.resource.addr);
        if (ACTIONS.has(change.action))
          plan.changes.push({ address: change.resource.addr, action: change.action as Action });
      },
    );
    return plan;
  }

  /** By address, the attributes that change, or that force a replacement. It costs a call, so ask only when some do. */
  async changedAttributes(plan: TerraformPlan): Promise<Map<string, string[]>> {
    type Values = Record<string, unknown> | null;
    type Shown = {
      resource_changes?: { address: string; change: { before: Values; after: Values; replace_paths?: string[][] } }[];
    };
    const changed = new Map<string, string[]>();
    await this.#run(['show', '-json', plan.file], (message) => {
      for (const { address, change } of (message as Shown).resource_changes ?? []) {
        const differing = Object.entries(change.after ?? {}).filter(
          ([name, value]) => value !== null && name !== 'tags_all' && !isDeepStrictEqual(value, change.before?.[name]),
        );
        changed.set(address, change.replace_paths?.map((path) => path.join('.')) ?? differing.map(([name]) => name));
      }
    });
    return changed;
  }

  /** Returns the root's outputs. */
  async apply(plan: TerraformPlan, progress: (message: string) => void): Promise<Record<string, unknown>> {
    const values: Record<string, unknown> = {};
    const [running, done] = [new Set<string>(), new Set<string>()];
    await this.#run(['apply', '-json', plan.file], ({ type, hook, outputs = {} }) => {
      for (const [name, output] of Object.entries(outputs)) if (output.value !== undefined) values[name] = output.value;
      if (type === 'apply_start' && hook) running.add(hook.resource.addr);
      else if (type === 'apply_complete' && hook) {
        running.delete(hook.resource.addr);
        done.add(hook.resource.addr);
      } else return;
      const [longest] = running;
      progress(`${done.size} of ${plan.changes.length} resources${longest ? `, waiting for ${longest}` : ''}`);
    });
    return values;
  }

  async import(address: string, id: string): Promise<void> {
    await this.#run(['import', '-no-color', address, id]);
  }

  async untaint(address: string): Promise<void> {
    await this.#run(['untaint', '-no-color', address]);
  }

  async close(): Promise<void> {
    await rm(this.dir, { recursive: true, force: true });
  }

  /** `init` depends only on the program, providers, modules and backend, so its result is kept and shared. */
  async #init(): Promise<void> {
    const { files, backend } = this.configuration;
    const main = JSON.parse(files[MAIN_FILE] ?? '{}') as {
      terraform: unknown;
      module?: Record<string, { source: string }>;
    };
    const sources = Object.entries(main.module ?? {}).map(([name, { source }]) => [name, source]);
    const providers = join(cacheRoot(), `providers-${digest(stableJson([this.program, main.terraform]))}`);
    const kept = join(providers, `init-${digest(stableJson([sources, backend?.block]))}`);
    await mkdir(providers, { recursive: true });
    // The checksums of the first download hold every later one to the same bytes.
    await copyFile(join(providers, LOCK_FILE), join(this.dir, LOCK_FILE)).catch(absentOn('ENOENT'));
    if (!(await isWhole(kept))) {
      await rm(kept, { recursive: true, force: true });
      await this.#run(['init', '-no-color']);
      await copyFile(join(this.dir, LOCK_FILE), join(this.dir, 'lock.copy'));
      await rename(join(this.dir, 'lock.copy'), join(providers, LOCK_FILE));
      // Another process may have got there first, with the same result.
      await rename(this.dataDir, kept).catch(absentOn('ENOTEMPTY', 'EEXIST'));
    }
    this.dataDir = kept;
  }

  async #run(args: string[], onMessage?: (message: Message) => void): Promise<void> {
    const base = terraformEnv(await this.credentials.env());
    const plugins = base.TF_PLUGIN_CACHE_DIR || join(cacheRoot(), 'plugins');
    await mkdir(plugins, { recursive: true });
    const env = { ...base, TF_PLUGIN_CACHE_DIR: plugins, TF_DATA_DIR: this.dataDir };
    const locks = ['apply', 'import', 'untaint'].includes(args[0] ?? '');
    const onLockLeft = locks ? this.configuration.backend?.unlock : undefined;
    await runTerraform(this.program, args, { cwd: this.dir, env, signal: this.signal, onMessage, onLockLeft }).catch(
      async (error: unknown) => {
        this.signal.throwIfAborted();
        throw await this.credentials.explain(error);
      },
    );
  }
}

const cacheRoot = (): string => join(homeDir(), 'terraform');

/** Providers are links into a cache or mirror, which someone may have cleaned since. */
async function isWhole(dataDir: string): Promise<boolean> {
  const root = join(dataDir, 'providers');
  const names = await readdir(root, { recursive: true }).catch(absentOn('ENOENT'));
  return !!names && (await Promise.all(names.map((name) => exists(join(root, name))))).every(Boolean);
}

/** Also removes the folders of runs that were killed. */
async function newRunDir(): Promise<string> {
  const runs = join(cacheRoot(), 'runs');
  await mkdir(runs, { recursive: true, mode: 0o700 });
  const prefix = `${await thisMachine()}-`;
  for (const name of await readdir(runs)) {
    if (name.startsWith(prefix) && !isRunning(Number.parseInt(name.slice(prefix.length), 10)))
      await rm(join(runs, name), { recursive: true, force: true });
  }
  return mkdtemp(join(runs, `${prefix}${process.pid}-`));
}
