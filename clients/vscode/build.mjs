// Bundles the extension and its views. With --server, also builds the wheel that the .vsix carries.

import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { copyFileSync, existsSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { argv, chdir, env } from "node:process";
import { build } from "esbuild";
import which from "which";

chdir(import.meta.dirname);
const [REPOSITORY, SERVER] = ["../..", "dist/server"];

function buildServer() {
  rmSync(SERVER, { recursive: true, force: true });
  const uv =
    which.sync(`${REPOSITORY}/.tools/uv/bin/uv`, { nothrow: true }) ??
    which.sync("uv", { nothrow: true });
  const [command, ...args] = uv
    ? [uv, "build", "--quiet", "--wheel", "--no-create-gitignore", "--out-dir", SERVER]
    : [
        env.OS === "Windows_NT" ? "py" : "python3",
        "-m",
        "pip",
        "wheel",
        "--quiet",
        "--no-deps",
        "--wheel-dir",
        SERVER,
      ];
  execFileSync(command, [...args, REPOSITORY], { stdio: "inherit" });
  copyFileSync(`${REPOSITORY}/LICENSE`, `${SERVER}/LICENSE`);
  copyFileSync(`${REPOSITORY}/constraints.txt`, `${SERVER}/constraints.txt`);
}

function serverBuild() {
  const hash = createHash("sha256");
  for (const name of existsSync(SERVER) ? readdirSync(SERVER).sort() : [])
    hash.update(readFileSync(`${SERVER}/${name}`));
  return hash.digest("hex").slice(0, 12);
}

if (argv.includes("--server")) buildServer();
const common = { bundle: true, minify: true, logLevel: "warning" };
await Promise.all([
  build({
    ...common,
    entryPoints: ["src/extension.ts"],
    outdir: "dist",
    platform: "node",
    target: "node22",
    external: ["vscode"],
    define: { SERVER_BUILD: JSON.stringify(serverBuild()) },
  }),
  build({
    ...common,
    entryPoints: ["webview/chat.tsx", "webview/inspector.tsx"],
    outdir: "dist/views",
    target: "chrome134",
    loader: { ".ttf": "dataurl" },
  }),
]);
