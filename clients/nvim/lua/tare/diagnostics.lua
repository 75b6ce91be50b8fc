--- Passes on what the other language servers and linters report.
local M = {}

-- Milliseconds: for a first report, for each further one, and in all.
local FIRST, QUIET, LONGEST = 1500, 300, 4000
local SEVERITIES = { "error", "warning", "info", "hint" }

--- Suspend the request's coroutine until the buffer's diagnostics have stopped changing.
---@param buf integer
local function settle(buf)
  local thread, timer = coroutine.running(), assert(vim.uv.new_timer())
  local deadline = vim.uv.now() + LONGEST
  ---@param delay integer
  local function wait(delay)
    timer:start(math.max(math.min(delay, deadline - vim.uv.now()), 0), 0, function()
      timer:close()
      vim.schedule(function()
        coroutine.resume(thread)
      end)
    end)
  end
  local watcher = vim.api.nvim_create_autocmd("DiagnosticChanged", {
    buffer = buf,
    callback = function()
      if not timer:is_closing() then
        wait(QUIET)
      end
    end,
  })
  local served = vim.iter(vim.lsp.get_clients({ bufnr = buf })):any(function(client)
    return client.name ~= "tare"
  end)
  wait(served and FIRST or QUIET)
  coroutine.yield()
  -- It is gone already if the buffer was wiped meanwhile.
  pcall(vim.api.nvim_del_autocmd, watcher)
end

---@param params { uri?: string }
---@return { diagnostics: table[] }
function M.settled(params)
  local buf = params.uri and require("tare.edits").buffer(params.uri)
  if buf then
    settle(buf)
  end
  local wanted = params.uri and vim.uri_to_fname(params.uri)
  local found = {}
  for _, diagnostic in ipairs(vim.diagnostic.get()) do
    local valid = vim.api.nvim_buf_is_valid(diagnostic.bufnr)
    local path = valid and vim.api.nvim_buf_get_name(diagnostic.bufnr) or ""
    if path ~= "" and path == (wanted or path) then
      table.insert(found, {
        path = path,
        line = diagnostic.lnum + 1,
        severity = SEVERITIES[diagnostic.severity],
        message = diagnostic.message,
        source = diagnostic.source,
      })
    end
  end
  return { diagnostics = found }
end

return M
