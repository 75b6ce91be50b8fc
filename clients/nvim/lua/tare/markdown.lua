--- Highlights the transcript's Markdown, one block at a time and only where it is drawn.
---
--- Neovim's own highlighter parses the whole buffer again for each streamed word, which in a long
--- session takes a fifth of a second.
local M = {}

local namespace = vim.api.nvim_create_namespace("tare.markdown")

--- First column, last column and group, for each row that has been parsed.
---@alias tare.Colours table<integer, { [1]: integer, [2]: integer, [3]: string }[]>

---@param colours tare.Colours
---@param lines string[]
---@param first integer The row of the first line.
local function parse(colours, lines, first)
  for row = first, first + #lines - 1 do
    colours[row] = {}
  end
  local source = table.concat(lines, "\n") .. "\n"
  local parser = vim.treesitter.get_string_parser(source, "markdown")
  parser:parse(true)
  parser:for_each_tree(function(tree, language)
    local query = vim.treesitter.query.get(language:lang(), "highlights")
    if not query then
      return
    end
    for capture, node in query:iter_captures(tree:root(), source) do
      local group = ("@%s.%s"):format(query.captures[capture], language:lang())
      local top, left, bottom, right = node:range()
      for row = top, math.min(bottom, #lines - 1) do
        local from, to = row == top and left or 0, row == bottom and right or #lines[row + 1]
        table.insert(colours[first + row], { from, to, group })
      end
    end
  end)
end

---@param buf integer
---@param block_at fun(row: integer): integer?, integer? The first row of its block, and the end.
function M.highlight(buf, block_at)
  ---@type tare.Colours, integer?
  local colours, tick = {}, nil
  vim.api.nvim_set_decoration_provider(namespace, {
    on_win = function(_, _, drawn)
      if drawn == buf and tick ~= vim.api.nvim_buf_get_changedtick(buf) then
        colours, tick = {}, vim.api.nvim_buf_get_changedtick(buf)
      end
      return drawn == buf
    end,
    on_line = function(_, _, _, row)
      if not colours[row] then
        local first, last = block_at(row)
        if first then
          parse(colours, vim.api.nvim_buf_get_lines(buf, first, last, false), first)
        end
      end
      for _, colour in ipairs(colours[row] or {}) do
        vim.api.nvim_buf_set_extmark(buf, namespace, row, colour[1], {
          end_col = colour[2],
          hl_group = colour[3],
          priority = vim.hl.priorities.treesitter,
          ephemeral = true,
          strict = false,
        })
      end
    end,
  })
end

return M
