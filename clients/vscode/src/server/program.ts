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
const FINISHED = "installed";
const PYTHONS = ["python3.12", "python3.13", "python3.14", "python3", "python", "py", "python3.11"];
const PROBE =
  "import sys, venv, ensurepip; assert sys.version_info >= (3, 11); print(sys.executable)";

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
    const found =
      python && (await run(python, ["-I", "-X", "utf8", "-c", PROBE]).catch(() => null));
    // Not `python` itself, which may be a shim that picks another version in another folder.
    if (found) return found.stdout.trim();
  }
  throw new NoPython();
}

function inside(environment: string, name: string): string {
  return join(environment, WINDOWS ? `Scripts/${name}.exe` : `bin/${name}`);
}

export class Program {
  private readonly storage: string;
  /** How the folders of this release's environments begin. */
  private readonly own: string;

  constructor(
    private readonly context: vscode.ExtensionContext,
    private readonly log: vscode.LogOutputChannel,
  ) {
    this.storage = context.globalStorageUri.fsPath;
    this.own = join(this.storage, `server-${SERVER_BUILD}-`);
  }

  /** The command to start, or null while there is none. */
  async find(): Promise<string | null> {
    const chosen = vscode.workspace.getConfiguration("tare").get("path", "").trim();
    if (chosen) {
      const found = await onPath(chosen.replace(/^~(?=[\\/])/, homedir()));
      if (!found) throw new Error(`The setting tare.path names ${chosen}, which is not a program.`);
      return found;
    }
    const installed = (await this.environments()).find((folder) => folder.startsWith(this.own));
    return installed ? inside(installed, "tare") : onPath("tare");
  }

  /** Whether the user had an earlier release install its server. */
  async installedBefore(): Promise<boolean> {
    return (await this.environments()).length > 0;
  }

  /** Into a new folder, since several windows may do this at once after an update. */
  async install(report: (step: string) => void): Promise<void> {
    const [earlier, folder] = [
      await this.environments(),
      this.own + crypto.randomUUID().slice(0, 8),
    ];
    try {
      await this.fill(folder, report);
      await writeFile(join(folder, FINISHED), "");
    } catch (error) {
      await rm(folder, { recursive: true, force: true });
      throw error;
    }
    // One that another window still runs cannot be removed on Windows; the next install tries again.
    await Promise.allSettled(earlier.map((old) => rm(old, { recursive: true })));
  }

  private async fill(folder: string, report: (step: string) => void): Promise<void> {
    const carried = this.context.asAbsolutePath(join("dist", "server"));
    const wheels = (await readdir(carried)).filter((name) => name.endsWith(".whl"));
    const wanted = ["--constraint", "constraints.txt", ...wheels];
    const step = async (title: string, command: string, args: string[]): Promise<void> => {
      report(title);
      this.log.info([command, ...args].join(" "));
      const { stdout, stderr } = await run(command, args, { cwd: carried });
      this.log.info(stdout + stderr);
    };

    const python = inside(folder, "python");
    const uv = await onPath("uv");
    const [making, fetching] = ["Making a Python environment", "Fetching the server's libraries"];
    if (uv) {
      // Python 3.12 counts Claude's tokens exactly; where none can be had, 3.11 will do.
      const make = (version: string): Promise<void> =>
        step(making, uv, ["venv", "--no-project", "--python", version, folder]);
      await make(">=3.12").catch(() => make(">=3.11"));
      await step(fetching, uv, ["pip", "install", "--compile-bytecode", "-p", python, ...wanted]);
    } else {
      await step(making, await suitablePython(), ["-m", "venv", folder]);
      await step(fetching, python, ["-m", "pip", "install", "--quiet", ...wanted]);
    }
  }

  private async environments(): Promise<string[]> {
    const names = existsSync(this.storage) ? await readdir(this.storage) : [];
    return names
      .filter((name) => name.startsWith("server-"))
      .map((name) => join(this.storage, name))
      .filter((folder) => existsSync(join(folder, FINISHED)));
  }
}
