--- The agent's changes to open files.
local workspace = require("tare.workspace")

local M = {}

--- The open file that a URI names. `vim.uri_to_bufnr` would make a buffer if there were none.
---@param uri string
---@return integer?
function M.buffer(uri)
  local path = vim.uri_to_fname(uri)
  return vim.iter(vim.api.nvim_list_bufs()):find(function(buf)
    return workspace.is_file(buf) and vim.api.nvim_buf_get_name(buf) == path
  end)
end

--- Setting 'undolevels' ends the current undo step, which otherwise only a typed key does.
---@param buf integer
local function end_undo_step(buf)
  vim.api.nvim_buf_call(buf, function()
    vim.cmd("let &l:undolevels = &l:undolevels")
  end)
end

---@param document { uri: string, version?: integer }
---@param edits lsp.TextEdit[]
local function edit(document, edits)
  local buf = M.buffer(document.uri) or error("the file is no longer open", 0)
  if document.version and document.version ~= vim.lsp.util.buf_versions[buf] then
    error("the user has just changed the file", 0)
  end
  end_undo_step(buf)
  vim.lsp.util.apply_text_edits(edits, buf, require("tare.server").client.offset_encoding)
  end_undo_step(buf)
end

--- Neovim's own handler skips an edit that is out of date, yet answers that it was applied.
---@param params lsp.ApplyWorkspaceEditParams
---@return lsp.ApplyWorkspaceEditResult
function M.apply(params)
  local applied, reason = pcall(function()
    for _, change in ipairs(params.edit.documentChanges or {}) do
      edit(change.textDocument, change.edits)
    end
    for uri, edits in pairs(params.edit.changes or {}) do
      edit({ uri = uri }, edits)
    end
  end)
  require("tare.server").flush()
  return { applied = applied, failureReason = reason }
end

---@param params { uri: string }
---@return table?, lsp.ResponseError?
function M.save(params)
  local saved, reason = pcall(function()
    local buf = M.buffer(params.uri) or error("the file is no longer open", 0)
    if vim.bo[buf].readonly then
      error("the buffer is read-only", 0)
    end
    -- No byte outside the edit may change, a missing last line end included.
    local fixeol = vim.bo[buf].fixeol
    vim.bo[buf].fixeol = false
    local written, failure = pcall(vim.api.nvim_buf_call, buf, function()
      -- The server has compared the disk with what it last saw; without the bang Neovim would ask.
      vim.cmd("silent write!")
    end)
    vim.bo[buf].fixeol = fixeol
    assert(written, failure)
  end)
  if not saved then
    return nil, vim.lsp.rpc_response_error(vim.lsp.protocol.ErrorCodes.InternalError, reason)
  end
  return vim.empty_dict()
end

--- Show what commands have written, in the buffers where that asks the user nothing.
function M.reload()
  for _, buf in ipairs(vim.api.nvim_list_bufs()) do
    if workspace.is_file(buf) and not vim.bo[buf].modified then
      local autoread = vim.api.nvim_buf_call(buf, function()
        return vim.o.autoread
      end)
      if autoread and vim.uv.fs_stat(vim.api.nvim_buf_get_name(buf)) then
        vim.cmd("silent! checktime " .. buf)
      end
    end
  end
end

return M
