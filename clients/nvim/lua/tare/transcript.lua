--- The buffer that shows a session, with each block's weight, state and fold.
local scratch = require("tare.scratch")
local text = require("tare.text")

local M = {}

---@class tare.Mark
---@field id string
---@field line integer
---@field endLine integer
---@field state string
---@field note string
---@field folded boolean

---@class tare.DocumentChanged
---@field sessionId string
---@field edits { start: integer, ["end"]: integer, lines: string[] }[]
---@field removed string[]
---@field marks tare.Mark[]
---@field status tare.Status
---@field contextChanged boolean

local namespace = vim.api.nvim_create_namespace("tare.transcript")
local ABOVE_SYNTAX = vim.hl.priorities.user

---@type integer?
local buf
--- By item id. An extmark holds each one's place, so `mark.line` is only where it began.
---@type table<string, { mark: tare.Mark, span: integer, label: integer }>
local placed = {}
--- The same, by their `span` extmark.
---@type table<integer, tare.Mark>
local spans = {}

---@param mark tare.Mark
---@return { [1]: string, [2]: string }
local function note(mark)
  local group = mark.state == "included" and "TareWeight" or "TareTag"
  return { "  " .. text.one_line(mark.note), group }
end

---@param id string
local function unmark(id)
  local old = placed[id]
  if old then
    vim.api.nvim_buf_del_extmark(buf, namespace, old.span)
    vim.api.nvim_buf_del_extmark(buf, namespace, old.label)
    placed[id], spans[old.span] = nil, nil
  end
end

---@param mark tare.Mark
local function set_mark(mark)
  unmark(mark.id)
  local span = vim.api.nvim_buf_set_extmark(buf, namespace, mark.line, 0, {
    end_row = mark.endLine,
    strict = false,
    hl_group = mark.state ~= "included" and "TareWithheld" or nil,
    priority = ABOVE_SYNTAX,
  })
  -- Inline, because text at the end of a line is cut off where a heading is long.
  local label = vim.api.nvim_buf_set_extmark(buf, namespace, mark.line, -1, {
    strict = false,
    virt_text = { note(mark) },
    virt_text_pos = "inline",
  })
  placed[mark.id], spans[span] = { mark = mark, span = span, label = label }, mark
end

--- An item's first and last lines now, counted from 1.
---@param id string
---@return integer, integer
local function extent(id)
  local at = vim.api.nvim_buf_get_extmark_by_id(buf, namespace, placed[id].span, { details = true })
  return at[1] + 1, math.min(at[3].end_row, vim.api.nvim_buf_line_count(buf))
end

--- Folds are made by hand: Neovim does not update computed ones while the user is typing.
---@param win integer
---@param ids string[]
local function fold(win, ids)
  vim.api.nvim_win_call(win, function()
    for _, id in ipairs(ids) do
      if placed[id].mark.folded then
        local first, last = extent(id)
        if last > first and vim.fn.foldlevel(first) == 0 then
          vim.cmd(("%d,%dfold"):format(first, last))
        end
      end
    end
  end)
end

--- The item on a row, its first row, and the row just past it.
---@param row integer
---@return tare.Mark?, integer?, integer?
local function item_at(row)
  local options = { overlap = true, details = true }
  local here = vim.api.nvim_buf_get_extmarks(buf, namespace, { row, 0 }, { row, 0 }, options)
  for _, found in ipairs(here) do
    if spans[found[1]] and found[4].end_row > row then
      return spans[found[1]], found[2], found[4].end_row
    end
  end
end

--- 'foldtext': the heading, cut so that the weight stays in view.
---@return tare.Line
function M.fold_text()
  local heading = vim.fn.getline(vim.v.foldstart):gsub("^#+ ", "")
  local mark = item_at(vim.v.foldstart - 1)
  if not mark then
    return { { heading } }
  end
  local weight = note(mark)
  local room = vim.api.nvim_win_get_width(0) - vim.api.nvim_strwidth(weight[1])
  local group = mark.state == "included" and "Normal" or "TareWithheld"
  return { { text.cut("▸ " .. heading, math.max(room, 20)), group }, weight }
end

---@param win integer
local function to_end(win)
  vim.api.nvim_win_set_cursor(win, { vim.api.nvim_buf_line_count(buf), vim.v.maxcol })
end

--- A window follows the stream while it rests at the end and the user is somewhere else.
---@param win integer
---@return boolean
local function follows(win)
  local at_end = vim.api.nvim_win_get_cursor(win)[1] == vim.api.nvim_buf_line_count(buf)
  return at_end and win ~= vim.api.nvim_get_current_win()
end

--- Set up a window that has just come to show the transcript.
---@param win integer
local function dress(win)
  scratch.dress(win, {
    foldenable = true,
    foldmethod = "manual",
    foldtext = "v:lua.require'tare.transcript'.fold_text()",
    winhighlight = "Folded:Normal",
    smoothscroll = true,
    scrolloff = 0,
  })
  fold(win, vim.tbl_keys(placed))
  to_end(win)
end

---@param name string
local function create(name)
  local own = scratch.buffer(name)
  buf, placed, spans = own, {}, {}
  -- Not "markdown", which would draw every Markdown server and linter to a streaming buffer.
  vim.bo[own].filetype = "tare"
  require("tare.markdown").highlight(own, function(row)
    return select(2, item_at(row))
  end)
  vim.api.nvim_create_autocmd("BufWinEnter", {
    buffer = own,
    callback = function()
      dress(vim.api.nvim_get_current_win())
    end,
  })
  vim.api.nvim_create_autocmd("BufUnload", {
    buffer = own,
    callback = function()
      if buf == own then
        buf = nil
        require("tare.session").disconnect()
      end
    end,
  })
  require("tare.keys").transcript(own)
end

--- The buffer. Until a session is open it is an empty one, so that the chat opens at once.
---@return integer
function M.buffer()
  if not buf then
    create("tare://session")
  end
  return buf
end

---@return integer?
function M.window()
  return scratch.window(buf)
end

function M.hide()
  scratch.hide(buf)
end

---@param document { uri: string, lines: string[], marks: tare.Mark[] }
function M.load(document)
  local old = M.buffer()
  local windows = vim.fn.win_findbuf(old)
  if vim.api.nvim_buf_get_name(old) ~= document.uri then
    create(document.uri)
  end
  placed, spans = {}, {}
  vim.api.nvim_buf_clear_namespace(buf, namespace, 0, -1)
  scratch.write(buf, 0, -1, document.lines)
  for _, mark in ipairs(document.marks) do
    set_mark(mark)
  end
  for _, win in ipairs(windows) do
    vim.api.nvim_win_set_buf(win, buf)
    dress(win)
  end
  if old ~= buf then
    vim.api.nvim_buf_delete(old, { force = true })
  end
  require("tare.relay").attach(buf)
end

--- Whether a change rewrites or removes a folded item, which leaves its fold in pieces.
---@param change tare.DocumentChanged
---@return boolean
local function breaks_folds(change)
  local function folded(id)
    return placed[id] and placed[id].mark.folded
  end
  return vim.iter(change.removed):any(folded)
    or vim.iter(change.marks):any(function(mark)
      return folded(mark.id)
    end)
end

--- The ids of the folds that the user has opened in a window.
---@param win integer
---@return string[]
local function unfolded(win)
  return vim.api.nvim_win_call(win, function()
    return vim.tbl_filter(function(id)
      return placed[id].mark.folded and vim.fn.foldclosed((extent(id))) == -1
    end, vim.tbl_keys(placed))
  end)
end

---@param win integer
---@param open string[]
local function fold_afresh(win, open)
  vim.api.nvim_win_call(win, function()
    vim.cmd("normal! zE")
    fold(win, vim.tbl_keys(placed))
    for _, id in ipairs(open) do
      if placed[id] then
        vim.cmd(("silent! %dfoldopen"):format((extent(id))))
      end
    end
  end)
end

---@param change tare.DocumentChanged
function M.change(change)
  local windows = vim.fn.win_findbuf(buf)
  local following = vim.tbl_filter(follows, windows)
  local open = breaks_folds(change) and vim.tbl_map(unfolded, windows)
  for _, edit in ipairs(change.edits) do
    -- An empty document has no lines, but an empty buffer has one.
    local empty = vim.api.nvim_buf_line_count(buf) == 1 and vim.fn.getbufoneline(buf, 1) == ""
    scratch.write(buf, edit.start, empty and 1 or edit["end"], edit.lines)
  end
  for _, id in ipairs(change.removed) do
    unmark(id)
  end
  local ids = {}
  for index, mark in ipairs(change.marks) do
    set_mark(mark)
    ids[index] = mark.id
  end
  for index, win in ipairs(windows) do
    if open then
      fold_afresh(win, open[index])
    else
      fold(win, ids)
    end
  end
  for _, win in ipairs(following) do
    to_end(win)
  end
end

--- Use the lines that a panel has left, which would otherwise stay blank under the end.
function M.fill_window()
  local win = M.window()
  if win and follows(win) then
    vim.api.nvim_win_call(win, function()
      vim.fn.winrestview({ topline = 1, skipcol = 0 })
    end)
    to_end(win)
  end
end

--- Go back to following the stream.
function M.follow()
  local win = M.window()
  if win and win ~= vim.api.nvim_get_current_win() then
    to_end(win)
  end
end

--- Scroll to an item, or to the first part of an entry, and unfold it.
---@param id string
function M.reveal(id)
  local win = M.window()
  id = placed[id] and id or id .. ".1"
  if win and placed[id] then
    vim.api.nvim_win_set_cursor(win, { extent(id), 0 })
    vim.api.nvim_win_call(win, function()
      vim.cmd("normal! zvzt")
    end)
  end
end

--- The id of the item under the cursor.
---@return string?
function M.item_at_cursor()
  local mark = item_at(vim.fn.line(".") - 1)
  return mark and mark.id
end

return M
