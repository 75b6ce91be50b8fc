--- Neovim gives `K` to any server that has a hover. Tare must not end a file's own lookup by that.
local M = {}

---@return boolean
local function language_server_hovers()
  return vim
    .iter(vim.lsp.get_clients({ bufnr = 0, method = "textDocument/hover" }))
    :any(function(client)
      return client.name ~= "tare"
    end)
end

--- The file type has a command of its own, such as `:help`, or the user has chosen one.
---@return boolean
local function has_own_lookup()
  return vim.startswith(vim.bo.keywordprg, ":")
    or vim.api.nvim_get_option_info2("keywordprg", { scope = "global" }).default
      ~= vim.go.keywordprg
end

---@return string
local function keys()
  local hover = "<Cmd>lua vim.lsp.buf.hover()<CR>"
  if language_server_hovers() then
    return hover
  end
  local float = vim.b.lsp_floating_preview
  local shown = float and vim.api.nvim_win_is_valid(float)
  local options = require("tare.config").options
  local silent = options.hover == "off" or (options.hover == "first-line" and vim.fn.line(".") > 1)
  local attached = vim.lsp.get_clients({ bufnr = 0, name = "tare" })[1]
  return (shown or silent or not attached or has_own_lookup()) and "K" or hover
end

--- Replace the mapping that Neovim made, and no other.
---@param buf integer
function M.share(buf)
  for _, mapping in ipairs(vim.api.nvim_buf_get_keymap(buf, "n")) do
    if mapping.lhs == "K" and mapping.desc == "vim.lsp.buf.hover()" then
      vim.keymap.set("n", "K", keys, { buffer = buf, expr = true, desc = "Hover, or look up" })
    end
  end
end

return M
