/** Wording that the extension and its views share. */

export function reason(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function count(tokens: number): string {
  return tokens.toLocaleString("en-US");
}

/** For a notification, where VS Code would make `[text](command:…)` a link. */
export function withoutLinks(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

/** For a picker or the status bar, where VS Code would make `$(name)` an icon. */
export function withoutIcons(text: string): string {
  return text.replace(/\$\([\w~-]+\)/g, "\\$&");
}
