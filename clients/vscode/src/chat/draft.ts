/** The unsent prompt, in a file: a webview's own state can lose the last seconds before a reload. */

import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export class Draft {
  private readonly file: string;

  constructor(private readonly folder: string) {
    this.file = join(folder, "draft.txt");
  }

  read(): string {
    return existsSync(this.file) ? readFileSync(this.file, "utf8") : "";
  }

  write(text: string): void {
    mkdirSync(this.folder, { recursive: true });
    writeFileSync(this.file, text, { mode: 0o600 });
  }
}
