/** Marks, in the explorer and on tabs, the files that the next request shows. */

import { resolve } from "node:path";
import * as vscode from "vscode";
import { coalesced } from "../../shared/coalesced";
import type { FileInContext } from "../../shared/protocol";
import { count } from "../../shared/text";
import type { Chat } from "../chat/chat";

export function showBadges(chat: Chat): vscode.Disposable {
  let files = new Map<string, FileInContext>();
  const changed = new vscode.EventEmitter<vscode.Uri[]>();

  const update = coalesced(async () => {
    const { server, transcript } = chat;
    const found =
      transcript &&
      (await server.request("tare/context/files", chat.session).catch(() => undefined));
    const before = files;
    const address = (path: string): string =>
      vscode.Uri.file(resolve(server.folder.uri.fsPath, path)).toString();
    files = new Map(found?.files.map((file) => [address(file.path), file]));
    changed.fire(
      [...new Set([...before.keys(), ...files.keys()])].map((uri) => vscode.Uri.parse(uri)),
    );
  });

  return vscode.Disposable.from(
    chat.onNews(({ type }) => {
      if (type === "context") update();
    }),
    vscode.window.registerFileDecorationProvider({
      onDidChangeFileDecorations: changed.event,
      provideFileDecoration(uri) {
        const file = files.get(uri.toString());
        if (!file) return undefined;
        const where = file.pinned ? "Pinned in" : "In";
        const tooltip = `${where} Tare's context: ${count(file.sentTokens)} tokens`;
        return new vscode.FileDecoration(file.pinned ? "◆" : "◇", tooltip);
      },
    }),
  );
}
