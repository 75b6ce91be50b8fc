/** Takes a key and hands it to the server, which checks it and stores it for every client. */

import * as vscode from "vscode";
import { reason, withoutLinks } from "../../shared/text";
import type { Server } from "../server/server";

export async function login(server: Server): Promise<void> {
  const { providers } = await server.request("tare/providers", {});
  const picked = await vscode.window.showQuickPick(
    providers
      .filter(({ needsKey }) => needsKey)
      .map(({ name, hasKey }) => ({ label: name, description: hasKey ? "has a key" : "" })),
    { placeHolder: "Whose key is it?" },
  );
  if (!picked) return;

  const box = vscode.window.createInputBox();
  box.title = `API key for ${picked.label}`;
  box.prompt = "It is stored for you alone, and serves Tare in every editor and the terminal.";
  box.password = box.ignoreFocusOut = true;
  box.onDidChangeValue(() => (box.validationMessage = undefined));
  box.onDidHide(() => box.dispose());
  box.onDidAccept(async () => {
    if (box.busy) return;
    box.busy = true;
    try {
      await server.request("tare/login", { provider: picked.label, key: box.value });
      box.hide();
      void vscode.window.showInformationMessage(withoutLinks(`The key for ${picked.label} works.`));
    } catch (error) {
      box.validationMessage = withoutLinks(reason(error));
      box.busy = false;
    }
  });
  box.show();
}
