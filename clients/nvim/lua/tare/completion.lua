--- Completes `/commands` and `@paths` in the prompt as they are typed.
local server = require("tare.server")
local text = require("tare.text")

local M = {}

---@return string
local function before_cursor()
  local row, column = unpack(vim.api.nvim_win_get_cursor(0))
  return table.concat(vim.api.nvim_buf_get_text(0, 0, 0, row - 1, column, {}), "\n")
end

---@param buf integer
function M.attach(buf)
  -- Nothing is chosen until the user chooses, whatever the global setting.
  vim.bo[buf].completeopt = "menuone,noselect"
  local asked, offered
  ---@param typed string
  ---@param completions { replaces: string, items: { text: string, detail: string }[] }
  local function offer(typed, completions)
    local current = vim.api.nvim_get_current_buf() == buf and vim.fn.mode() == "i"
    if not current or before_cursor() ~= typed then
      return
    end
    local items = {}
    for _, item in ipairs(completions.items) do
      -- `equal` keeps Neovim from filtering what the server has matched already.
      table.insert(items, { word = item.text, menu = text.cut(item.detail, 60), equal = 1 })
    end
    if #items == 1 and items[1].word == completions.replaces then
      items = {}
    end
    if #items > 0 or offered then
      vim.fn.complete(vim.fn.col(".") - #completions.replaces, items)
    end
    offered = #items > 0
  end
  vim.api.nvim_create_autocmd({ "TextChangedI", "TextChangedP" }, {
    buffer = buf,
    callback = function()
      local typed = before_cursor()
      local choosing = vim.fn.complete_info({ "selected" }).selected ~= -1
      if typed ~= asked and not choosing and server.client then
        asked = typed
        server.request("tare/chat/complete", { text = typed }, function(completions)
          offer(typed, completions)
        end, function() end)
      end
    end,
  })
end

return M
