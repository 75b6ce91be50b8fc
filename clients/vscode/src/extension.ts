import type * as vscode from "vscode";
import { registerCommands } from "./commands";
import { Parts } from "./parts";

let parts: Parts | undefined;

export function activate(context: vscode.ExtensionContext): void {
  parts = new Parts(context);
  context.subscriptions.push(...registerCommands(parts));
  void parts.servers.restart();
}

export async function deactivate(): Promise<void> {
  await parts?.servers.stop();
}
