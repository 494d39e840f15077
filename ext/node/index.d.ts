/** A database of better-sqlite3, or of `node:sqlite` opened with `allowExtension: true`. */
export interface Database {
  loadExtension(path: string): unknown;
  exec(sql: string): unknown;
  prepare(sql: string): { get(...parameters: string[]): unknown };
}

/** Relative paths are taken from the working directory. */
export interface AttachOptions {
  /** Where the tables go: `temp` by default. A schema that does not exist is attached in memory. */
  schema?: string;
  /** The table that describes the trace: `trace` by default. */
  name?: string;
  /** Folders to search for binaries and debug files, or `"none"`. */
  symbols?: string | string[];
  /** The only folders from which source text is read. */
  source?: string | string[];
  kallsyms?: string;
  /** Jitdumps and perf maps, each as `FILE` or `PID=FILE`. */
  jit?: string | string[];
  demangle?: boolean;
  /** Skips detection. */
  format?: string;
  /** About how much parsed data a set of files keeps, such as `"512M"`. */
  memory?: string | number;
  threads?: number;
}

/** The absolute path of the extension, for another binding to load. */
export function loadablePath(): string;

/** Loads the extension, unless the database has it. */
export function load(db: Database): void;

/** Loads the extension, and creates all the tables of a trace, a pattern, a folder or a list. */
export function attach(db: Database, path: string | string[], options?: AttachOptions): void;
