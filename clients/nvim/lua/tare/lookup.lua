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

local function hover_or_look_up()
  if language_server_hovers() then
    return vim.lsp.buf.hover()
  end
  local count = vim.v.count > 0 and vim.v.count or ""
  local function look_up()
    vim.api.nvim_feedkeys(count .. "K", "in", false)
  end
  local float, tare =
    vim.b.lsp_floating_preview, vim.lsp.get_clients({ bufnr = 0, name = "tare" })[1]
  if not tare or has_own_lookup() or (float and vim.api.nvim_win_is_valid(float)) then
    return look_up()
  end
  -- The hover may be switched off, or kept to the first line.
  local function place()
    return vim.lsp.util.make_position_params(0, tare.offset_encoding)
  end
  local asked = place()
  tare:request("textDocument/hover", asked, function(_, hover)
    if vim.fn.mode() == "n" and vim.deep_equal(asked, place()) then
      (hover and vim.lsp.buf.hover or look_up)()
    end
  end, 0)
end

--- Replace the mapping that Neovim made, and no other.
---@param buf integer
function M.share(buf)
  for _, mapping in ipairs(vim.api.nvim_buf_get_keymap(buf, "n")) do
    if mapping.lhs == "K" and mapping.desc == "vim.lsp.buf.hover()" then
      vim.keymap.set("n", "K", hover_or_look_up, { buffer = buf, desc = "Hover, or look up" })
    end
  end
end

return M
