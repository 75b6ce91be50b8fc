/** The pickers over the workspace's sessions: list, search, import, rename and delete. */

import * as vscode from "vscode";
import type { Hit, MenuItem, SessionRow } from "../../shared/protocol";
import { reason, withoutIcons } from "../../shared/text";
import type { Chat } from "./chat";
import type { Drafts } from "./drafts";
import type { Edits } from "./edits";
import { pick } from "./menu";
import type { Sending } from "./sending";

type Named = Pick<SessionRow, "sessionId" | "title">;

function button(icon: string, tooltip: string): vscode.QuickInputButton {
  return { iconPath: new vscode.ThemeIcon(icon), tooltip };
}

const RENAME = button("edit", "Rename");
const DELETE = button("trash", "Delete");
const SEARCH = button("search", "Search every session");
const IMPORT = button("cloud-download", "Import another agent's transcript");
const BROWSE: MenuItem = {
  label: "Choose a file…",
  detail: "a transcript of Claude Code, Codex or pi",
  send: "",
  current: false,
};

export class Sessions {
  private readonly listed = new vscode.EventEmitter<void>();
  /** The server tells only of changes since the latest list, which was not the view's own. */
  readonly onListed = this.listed.event;

  constructor(
    private readonly chat: Chat,
    private readonly sending: Sending,
    private readonly edits: Edits,
    private readonly drafts: Drafts,
  ) {}

  get current(): Named {
    return { ...this.chat.session, title: this.chat.transcript?.status.title ?? "" };
  }

  async list(): Promise<void> {
    const { sessions } = await this.chat.server.request("tare/session/list", {});
    this.listed.fire();
    const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { row: SessionRow }>();
    picker.title = "Sessions";
    picker.placeholder = sessions.length ? "Filter by title" : "This folder has no sessions yet";
    picker.buttons = [SEARCH, IMPORT];
    picker.items = sessions.map((row) => ({
      row,
      label: withoutIcons(row.title),
      description: [
        row.updated,
        `${row.messages} message${row.messages === 1 ? "" : "s"}`,
        row.origin === "new" ? "" : row.origin,
      ]
        .filter(Boolean)
        .join(" · "),
      iconPath: new vscode.ThemeIcon(
        row.sessionId === this.chat.transcript?.sessionId ? "check" : "blank",
      ),
      buttons: [RENAME, DELETE],
    }));
    const next = await new Promise<(() => Thenable<unknown>) | undefined>((resolve) => {
      picker.onDidHide(() => resolve(undefined));
      picker.onDidAccept(() => {
        const row = picker.selectedItems[0]?.row;
        resolve(row && (() => this.sending.command(`/open ${row.sessionId}`)));
      });
      picker.onDidTriggerButton((pressed) => {
        resolve(() =>
          vscode.commands.executeCommand(pressed === SEARCH ? "tare.search" : "tare.import"),
        );
      });
      picker.onDidTriggerItemButton(({ button: pressed, item: { row } }) => {
        resolve(() =>
          (pressed === RENAME ? this.rename(row) : this.delete(row)).then(() => this.list()),
        );
      });
      picker.show();
    });
    picker.dispose();
    await next?.();
  }

  async search(): Promise<void> {
    const picker = vscode.window.createQuickPick<vscode.QuickPickItem & { hit: Hit }>();
    picker.title = "Search every session";
    picker.placeholder = "Excluded and compacted entries are searched too";
    picker.onDidChangeValue(async (text) => {
      picker.busy = true;
      const found = await this.find(text);
      if (picker.value !== text) return;
      picker.busy = false;
      picker.title = found.title;
      picker.items = found.hits.map((hit) => ({
        hit,
        label: withoutIcons(hit.snippet),
        detail: withoutIcons(`${hit.title} · ${hit.role} · ${hit.time}`),
        alwaysShow: true,
      }));
    });
    const hit = await new Promise<Hit | undefined>((resolve) => {
      picker.onDidHide(() => resolve(undefined));
      picker.onDidAccept(() => resolve(picker.selectedItems[0]?.hit));
      picker.show();
    });
    picker.dispose();
    if (hit) await this.sending.command(`/open ${hit.sessionId} ${hit.entryId}`);
  }

  async import(): Promise<void> {
    await this.chat.settled();
    const { server, session } = this.chat;
    const { menu } = await server.request("tare/chat/send", { ...session, text: "/import" });
    const picked = await pick({
      title: menu ? "Import a transcript" : "No transcript of this folder was found",
      items: [...(menu?.items ?? []), BROWSE],
    });
    if (picked === BROWSE) {
      const files = await vscode.window.showOpenDialog({
        title: "Import a transcript",
        openLabel: "Import",
        defaultUri: server.folder.uri,
      });
      if (files?.[0]) await this.sending.command(`/import ${files[0].fsPath}`);
    } else if (picked) await this.sending.command(picked.send);
  }

  async rename({ sessionId, title: value }: Named): Promise<void> {
    const title = await vscode.window.showInputBox({ title: "Rename the session", value });
    if (title) await this.chat.server.request("tare/session/rename", { sessionId, title });
  }

  async delete({ sessionId, title }: Named): Promise<void> {
    const options = { modal: true, detail: `“${title}” cannot be brought back.` };
    if (!(await vscode.window.showWarningMessage("Delete this session?", options, "Delete")))
      return;
    await this.chat.server.request("tare/session/delete", { sessionId });
    this.edits.forget(sessionId);
    if (sessionId === this.chat.transcript?.sessionId) await this.chat.startNew();
    this.drafts.write(sessionId, { text: "", images: [] });
  }

  private async find(text: string): Promise<{ title: string; hits: Hit[] }> {
    if (!text.trim()) return { title: "Search every session", hits: [] };
    try {
      const { hits, more } = await this.chat.server.request("tare/session/search", { text });
      return { title: `Matches: ${hits.length}${more ? " and more" : ""}`, hits };
    } catch (error) {
      return { title: reason(error), hits: [] };
    }
  }
}
