/** A menu of the server's, as a quick pick. */

import * as vscode from "vscode";
import type { Menu, MenuItem } from "../../shared/protocol";
import { withoutIcons } from "../../shared/text";

export function pick(menu: Menu): Promise<MenuItem | undefined> {
  const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { item: MenuItem }>();
  const marked = menu.items.some((item) => item.current);
  picker.placeholder = menu.title;
  // Only a choice or Escape closes it, so the focus can go back to where it was.
  picker.matchOnDescription = picker.ignoreFocusOut = true;
  picker.items = menu.items.map((item) => ({
    item,
    label: withoutIcons(item.label),
    description: withoutIcons(item.detail),
    iconPath: marked ? new vscode.ThemeIcon(item.current ? "check" : "blank") : undefined,
  }));
  if (marked) picker.activeItems = picker.items.filter(({ item }) => item.current).slice(0, 1);
  return new Promise((resolve) => {
    picker.onDidAccept(() => {
      resolve(picker.selectedItems[0]?.item);
      picker.hide();
    });
    picker.onDidHide(() => {
      resolve(undefined);
      picker.dispose();
    });
    picker.show();
  });
}
