/** The commands that package.json contributes, by their names after `tare.`. */

import * as vscode from "vscode";
import { reason, withoutLinks } from "../shared/text";
import { login } from "./chat/login";
import type { Parts } from "./parts";

type Command = (uri?: vscode.Uri) => unknown;

/** Commands that only send a slash command. */
const SLASH = {
  compact: "/compact",
  diff: "/diff",
  effort: "/effort",
  mode: "/mode",
  model: "/model",
  newSession: "/new",
  tree: "/tree",
};

function commands(parts: Parts): Record<string, Command> {
  const { approvals, chat, sending, servers, sessions, view } = parts;
  const shown = (uri?: vscode.Uri): vscode.Uri | undefined =>
    uri ?? vscode.window.activeTextEditor?.document.uri;

  /** The path of a file for the chat, relative where it can be. */
  function pathOf(given?: vscode.Uri): string {
    const uri = shown(given);
    if (uri?.scheme !== "file") throw new Error("Open or choose a file first.");
    return servers.holding(uri) === chat.server
      ? vscode.workspace.asRelativePath(uri, false)
      : uri.fsPath;
  }

  return {
    ...Object.fromEntries(
      Object.entries(SLASH).map(([name, text]) => [name, () => sending.command(text)]),
    ),
    focus: () => view.tell({ type: "focus" }),
    inspect: () => parts.inspector.show(),

    stop: () => chat.server.request("tare/chat/cancel", chat.session),
    sessions: () => sessions.list(),
    search: () => sessions.search(),
    import: () => sessions.import(),
    rename: () => sessions.rename(sessions.current),
    delete: () => sessions.delete(sessions.current),
    transcript: () => parts.documents.show(chat.server, chat.session.sessionId),
    attachFile(uri) {
      const path = pathOf(uri);
      return view.tell({
        type: "draft",
        text: /\s/.test(path) ? `@"${path}" ` : `@${path} `,
        append: true,
      });
    },
    pinFile: (uri) => sending.command(`/pin ${pathOf(uri)}`),
    acceptEdit: (uri) => approvals.decideShown(shown(uri), { decision: "once" }),
    rejectEdit: (uri) => approvals.decideShown(shown(uri), { decision: "deny" }),
    async chooseFolder() {
      const folder = await vscode.window.showWorkspaceFolderPick({
        placeHolder: "The folder to work in",
      });
      if (folder) await chat.attach(servers.of(folder));
    },
    login: () => login(chat.server),
    install: () => servers.install(),
    restart: () => servers.restart(),
    showLog: () => parts.log.show(),
    openSettings: () =>
      vscode.commands.executeCommand("workbench.action.openSettings", "@ext:tare.tare"),
    manageTrust: () => vscode.commands.executeCommand("workbench.trust.manage"),
  };
}

export function registerCommands(parts: Parts): vscode.Disposable[] {
  return Object.entries(commands(parts)).map(([name, command]) =>
    vscode.commands.registerCommand(`tare.${name}`, async (argument: unknown) => {
      try {
        await command(argument instanceof vscode.Uri ? argument : undefined);
      } catch (error) {
        void vscode.window.showErrorMessage(withoutLinks(reason(error)));
      }
    }),
  );
}
