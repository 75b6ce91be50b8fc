/** Finds `tare`, or installs the copy that the extension carries. */

import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { readdir, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, join } from "node:path";
import { promisify } from "node:util";
import * as vscode from "vscode";
import which from "which";

/** A hash of the carried wheel, set by the build: each release gets an environment of its own. */
declare const SERVER_BUILD: string;

const run = promisify(execFile);
const WINDOWS = process.platform === "win32";
const PYTHONS = ["python3.12", "python3.13", "python3.14", "python3", "python", "py", "python3.11"];
const SUITABLE = "import sys, venv, ensurepip; sys.exit(sys.version_info < (3, 11))";

export class NoPython extends Error {
  readonly command = WINDOWS
    ? "winget install astral-sh.uv"
    : "curl -LsSf https://astral.sh/uv/install.sh | sh";

  constructor() {
    super(
      "Tare needs Python 3.11 or later with venv, or uv, which fetches one. " +
        "Run this in a terminal, then try again.",
    );
  }
}

function onPath(name: string): Promise<string | null> {
  // uv and pipx install here, and a desktop session's PATH often lacks it.
  const path = [process.env.PATH, join(homedir(), ".local", "bin")].join(delimiter);
  return which(name, { path, nothrow: true });
}

async function suitablePython(): Promise<string> {
  for (const name of PYTHONS) {
    const python = await onPath(name);
    if (python && (await run(python, ["-I", "-c", SUITABLE]).catch(() => null))) return python;
  }
  throw new NoPython();
}

export class Program {
  private readonly storage: string;
  private readonly environment: string;
  private readonly finished: string;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.storage = context.globalStorageUri.fsPath;
    this.environment = join(this.storage, `server-${SERVER_BUILD}`);
    this.finished = join(this.environment, "installed");
  }

  /** The command to start, or null while there is none. */
  async find(): Promise<string | null> {
    const chosen = vscode.workspace.getConfiguration("tare").get("path", "").trim();
    if (!chosen) return existsSync(this.finished) ? this.installed("tare") : onPath("tare");
    const found = await onPath(chosen.replace(/^~(?=[\\/])/, homedir()));
    if (!found) throw new Error(`The setting tare.path names ${chosen}, which is not a program.`);
    return found;
  }

  /** Whether the user had an earlier release install its server. */
  async installedBefore(): Promise<boolean> {
    return (await this.environments()).some((folder) => existsSync(join(folder, "installed")));
  }

  async install(report: (step: string) => void): Promise<void> {
    const carried = this.context.asAbsolutePath(join("dist", "server"));
    const wheels = (await readdir(carried)).filter((name) => name.endsWith(".whl"));
    const wanted = ["--constraint", "constraints.txt", ...wheels];
    const step = async (title: string, command: string, args: string[]): Promise<void> => {
      report(title);
      this.log.info([command, ...args].join(" "));
      const { stdout, stderr } = await run(command, args, { cwd: carried });
      this.log.info(stdout + stderr);
    };

    await rm(this.environment, { recursive: true, force: true });
    const python = this.installed("python");
    const uv = await onPath("uv");
    const [making, fetching] = ["Making a Python environment", "Fetching the server's libraries"];
    if (uv) {
      // Python 3.12 counts Claude's tokens exactly; where none can be had, 3.11 will do.
      const make = (version: string): Promise<void> =>
        step(making, uv, ["venv", "--no-project", "--python", version, this.environment]);
      await make(">=3.12").catch(() => make(">=3.11"));
      await step(fetching, uv, ["pip", "install", "--compile-bytecode", "-p", python, ...wanted]);
    } else {
      await step(making, await suitablePython(), ["-m", "venv", this.environment]);
      await step(fetching, python, ["-m", "pip", "install", "--quiet", ...wanted]);
    }
    await writeFile(this.finished, "");
  }

  /** Delete the environments of other releases. */
  async tidy(): Promise<void> {
    for (const folder of await this.environments()) {
      if (folder !== this.environment) await rm(folder, { recursive: true, force: true });
    }
  }

  private async environments(): Promise<string[]> {
    const names = existsSync(this.storage) ? await readdir(this.storage) : [];
    return names.filter((name) => name.startsWith("server-")).map((n) => join(this.storage, n));
  }

  private installed(name: string): string {
    return join(this.environment, WINDOWS ? `Scripts/${name}.exe` : `bin/${name}`);
  }
}
