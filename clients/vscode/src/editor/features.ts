/**
 * Hover, code actions and the transcript's features, registered once and passed to the one server
 * that speaks for the document.
 */

import * as vscode from "vscode";
import * as lsp from "vscode-languageclient/node";
import { reason, withoutLinks } from "../../shared/text";
import type { Server } from "../server/server";
import { TRANSCRIPT_SCHEME, type Documents } from "./documents";

/** A wildcard scores below a language's own selector, so that its hover and fixes come first. */
const ANY: vscode.DocumentSelector = "*";
const TRANSCRIPT: vscode.DocumentSelector = { scheme: TRANSCRIPT_SCHEME };
const SERVED_KIND = vscode.CodeActionKind.Source.append("tare");
/** Quick Fix hides `source` actions, and lists those of an unknown kind last. */
const QUICK_FIX_KIND = vscode.CodeActionKind.Empty.append("tare");
const EXECUTE = "tare.execute";

export type Owner = (uri: vscode.Uri) => Server | undefined;

export function registerFeatures(owner: Owner, documents: Documents): vscode.Disposable {
  async function ask<T>(
    document: vscode.TextDocument,
    token: vscode.CancellationToken,
    request: (client: lsp.LanguageClient, textDocument: lsp.TextDocumentIdentifier) => Promise<T>,
  ): Promise<T | undefined> {
    const server = owner(document.uri);
    if (!server?.ready) return undefined;
    try {
      return await request(server.client, { uri: document.uri.toString() });
    } catch (error) {
      if (token.isCancellationRequested) return undefined;
      throw error;
    }
  }

  /** Every server offers the same commands, so each is tied to the document that it is for. */
  function routed(
    document: vscode.TextDocument,
    given?: vscode.Command,
  ): vscode.Command | undefined {
    if (!given?.command) return given;
    const params = { command: given.command, arguments: given.arguments };
    return { title: given.title, command: EXECUTE, arguments: [document.uri, params] };
  }

  async function execute(uri: vscode.Uri, params: lsp.ExecuteCommandParams): Promise<void> {
    try {
      await owner(uri)?.client.sendRequest(lsp.ExecuteCommandRequest.type, params);
    } catch (error) {
      void vscode.window.showErrorMessage(withoutLinks(reason(error)));
    }
  }

  const hover: vscode.HoverProvider = {
    provideHover: (document, position, token) =>
      ask(document, token, async (client, textDocument) => {
        const params = {
          textDocument,
          position: client.code2ProtocolConverter.asPosition(position),
        };
        return client.protocol2CodeConverter.asHover(
          await client.sendRequest(lsp.HoverRequest.type, params, token),
        );
      }),
  };

  const actions: vscode.CodeActionProvider = {
    provideCodeActions: (document, range, { only, triggerKind }, token) => {
      // The lightbulb asks at every move of the cursor, and saving asks for `source` actions.
      if (triggerKind === vscode.CodeActionTriggerKind.Automatic) return undefined;
      return ask(document, token, async (client, textDocument) => {
        const params: lsp.CodeActionParams = {
          textDocument,
          range: client.code2ProtocolConverter.asRange(range),
          context: { diagnostics: [], triggerKind: lsp.CodeActionTriggerKind.Invoked },
        };
        const offered = (await client.sendRequest(lsp.CodeActionRequest.type, params, token)) ?? [];
        return offered.map((given) => {
          const action = new vscode.CodeAction(
            given.title,
            only?.contains(SERVED_KIND) ? SERVED_KIND : QUICK_FIX_KIND,
          );
          action.command = routed(document, lsp.Command.is(given) ? given : given.command);
          return action;
        });
      });
    },
  };

  const relens = new vscode.EventEmitter<void>();
  const lenses: vscode.CodeLensProvider = {
    onDidChangeCodeLenses: relens.event,
    provideCodeLenses: (document, token) =>
      ask(document, token, async (client, textDocument) => {
        const given = await client.sendRequest(lsp.CodeLensRequest.type, { textDocument }, token);
        return given?.map(
          ({ range, command }) =>
            new vscode.CodeLens(
              client.protocol2CodeConverter.asRange(range),
              routed(document, command),
            ),
        );
      }),
  };

  const folding: vscode.FoldingRangeProvider = {
    provideFoldingRanges: (document, _context, token) =>
      ask(document, token, async (client, textDocument) => {
        const given = await client.sendRequest(
          lsp.FoldingRangeRequest.type,
          { textDocument },
          token,
        );
        return client.protocol2CodeConverter.asFoldingRanges(given, token);
      }),
  };

  const symbols: vscode.DocumentSymbolProvider = {
    provideDocumentSymbols: (document, token) =>
      ask(document, token, async (client, textDocument) => {
        const given = await client.sendRequest(
          lsp.DocumentSymbolRequest.type,
          { textDocument },
          token,
        );
        return client.protocol2CodeConverter.asDocumentSymbols(
          given as lsp.DocumentSymbol[] | null,
          token,
        );
      }),
  };

  return vscode.Disposable.from(
    vscode.commands.registerCommand(EXECUTE, execute),
    documents.onDidChange(() => relens.fire()),
    vscode.languages.registerHoverProvider(ANY, hover),
    vscode.languages.registerCodeActionsProvider(ANY, actions, {
      providedCodeActionKinds: [SERVED_KIND, QUICK_FIX_KIND],
    }),
    vscode.languages.registerCodeLensProvider(TRANSCRIPT, lenses),
    vscode.languages.registerFoldingRangeProvider(TRANSCRIPT, folding),
    vscode.languages.registerDocumentSymbolProvider(TRANSCRIPT, symbols, { label: "Tare" }),
  );
}
