--- Gives the transcript hover, code actions, code lens and symbols without syncing its text.
---
--- The server has its own copy, and Neovim would send it the whole buffer for every streamed word.
--- So the transcript has an LSP client of its own, which syncs nothing and passes requests on.
local server = require("tare.server")

local M = {}

---@param real vim.lsp.Client
---@return fun(dispatchers: vim.lsp.rpc.Dispatchers): vim.lsp.rpc.PublicClient
local function passing_to(real)
  local capabilities = {
    positionEncoding = real.offset_encoding,
    hoverProvider = true,
    codeActionProvider = true,
    codeLensProvider = {},
    documentSymbolProvider = true,
    executeCommandProvider = real.server_capabilities.executeCommandProvider,
  }
  local own_answers = { initialize = { capabilities = capabilities }, shutdown = vim.NIL }
  return function(dispatchers)
    local closed = false
    local function terminate()
      closed = true
      dispatchers.on_exit(0, 0)
    end
    return {
      request = function(method, params, callback, on_reply)
        if own_answers[method] then
          callback(nil, own_answers[method])
          return true
        end
        return real.rpc.request(method, params, callback, on_reply)
      end,
      notify = function(method, params)
        if method == "exit" then
          terminate()
        end
        return method ~= "$/cancelRequest" or real.rpc.notify(method, params)
      end,
      is_closing = function()
        return closed
      end,
      terminate = terminate,
    }
  end
end

---@type integer?
local id

---@param buf integer
function M.attach(buf)
  id = vim.lsp.start({ name = "tare", cmd = passing_to(server.client) }, {
    bufnr = buf,
    reuse_client = function(client)
      return client.id == id and not client:is_stopped()
    end,
  })
end

vim.api.nvim_create_autocmd("User", {
  pattern = "TareStopped",
  callback = function()
    local client = id and vim.lsp.get_client_by_id(id)
    if client then
      client:stop(true)
    end
  end,
})

return M
