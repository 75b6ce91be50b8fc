import re

from tests.nvim.editor import plugin_from_checkout

LANGUAGE_SERVER = """
local answers = {
  initialize = { capabilities = { hoverProvider = true, codeActionProvider = true } },
  ["textDocument/hover"] = { contents = "The language's own words" },
  ["textDocument/codeAction"] = { { title = "The language's own fix", kind = "quickfix" } },
}
vim.lsp.config("language", { filetypes = { "python" }, cmd = function(dispatchers)
  return {
    request = function(method, _, done)
      vim.schedule(function() done(nil, answers[method]) end)
      return true, 1
    end,
    notify = function(method) return method ~= "exit" or dispatchers.on_exit(0, 0) end,
    is_closing = function() return false end,
    terminate = function() end,
  }
end })
vim.lsp.enable("language")
"""
GLOBAL_KEYS = "return vim.tbl_map(function(mode) return #vim.api.nvim_get_keymap(mode) end, ...)"


def weight(hover):
    return int(re.search(r"([\d,]+) tokens", hover)[1].replace(",", ""))


def test_hover_and_actions_stand_after_those_of_the_languages_own_server(neovim, root):
    (root / "app.py").write_text("print('hello')\n")
    editor = neovim("app.py", config=LANGUAGE_SERVER + plugin_from_checkout())
    editor.attached()
    hover = editor.hover()
    assert hover.index("own words") < hover.index("tokens")
    editor.press("gra")
    first, *others = editor.choices()
    assert "own fix" in first
    assert any("pin" in title.lower() for title in others)
    folding = "return #vim.lsp.get_clients({ bufnr = 0, method = 'textDocument/foldingRange' })"
    assert editor.lua(folding) == 0
    editor.lua("pick()")
    editor.press("oa = 'a line that is not saved'<Esc>")
    assert weight(editor.hover()) > weight(hover)


def test_an_existing_k_goes_on_working(neovim, home, root):
    (root / "a.vim").write_text("setlocal tabstop=4\n")
    (root / "a.c").write_text("printf\n")
    editor = neovim("a.vim")
    editor.attached()
    editor.press("K")
    editor.until(lambda: editor.nvim.current.buffer.options["buftype"] == "help")

    editor.nvim.command("close | edit a.c")
    editor.nvim.command("command! -nargs=* Man let g:looked_up = <q-args>")
    editor.attached()
    assert "tokens" in editor.hover()
    editor.press("K")
    editor.until(lambda: editor.nvim.vars.get("looked_up") == "printf")

    (home / "config.toml").write_text('[editor]\nhover = "off"\n')
    editor.press("ccmalloc<Esc>")
    editor.until(lambda: len(editor.nvim.windows) == 1)
    editor.press("K")
    editor.until(lambda: editor.nvim.vars.get("looked_up") == "malloc")

    editor.nvim.command("nnoremap K <Cmd>let g:mine = 1<CR>")
    editor.nvim.command("edit b.c")
    editor.attached()
    editor.press("K")
    editor.until(lambda: editor.nvim.vars.get("mine"))


def test_only_real_files_are_attached_and_no_global_key_is_taken(editor, neovim, root):
    editor.chat()
    editor.run("help tare")
    editor.at("tare.txt")
    editor.nvim.command("new | new remote://host/file | new . | new late.txt")
    editor.attached()
    attached = editor.lua("""
        local names = {}
        for _, client in ipairs(vim.lsp.get_clients({ name = "tare" })) do
          for buf in pairs(client.attached_buffers) do table.insert(names, vim.fn.bufname(buf)) end
        end
        return names
    """)
    assert sorted(attached) == ["app.py", "late.txt", f"tare://session/{editor.session}.md"]
    modes = ["n", "i", "x", "o", "c", "t"]
    assert editor.lua(GLOBAL_KEYS, modes) == neovim(config=" ").lua(GLOBAL_KEYS, modes)


def test_the_workspace_follows_the_current_folder(editor, fake, tmp_path):
    fake.say("In the first.")
    editor.turn("Hello", "In the first.")
    other = tmp_path / "other project"
    other.mkdir()
    (other / "AGENTS.md").write_text("Rules of the other project.")
    editor.run("Tare toggle")
    editor.until(lambda: len(editor.nvim.windows) == 1)
    editor.nvim.api.set_current_dir(str(other))
    fake.say("In the second.")
    editor.turn("Hello", "In the second.")
    assert "Rules of the other project." in fake.requests[-1].text
    assert "In the first." not in fake.requests[-1].text


def test_a_change_of_folder_while_the_server_starts_is_not_missed(neovim, root):
    (root / "inner").mkdir()
    editor = neovim()
    editor.lua("require('tare.server').with(function() end); vim.cmd.cd('inner')")
    served = "local client = require('tare.server').client; return client and client.root_dir"
    assert editor.until(lambda: editor.lua(served)) == str(root / "inner")


def test_checkhealth_reports_the_server_and_the_doctor(editor, root):
    editor.nvim.command("checkhealth tare")
    editor.until(lambda: "anthropic" in editor.text("health://"))
    report = editor.text("health://")
    assert "Running" in report
    assert str(root) in report
    assert "ERROR" not in report
