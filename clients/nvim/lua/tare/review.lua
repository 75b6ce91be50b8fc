--- What the agent changed: a list of files over a side-by-side diff, to keep or to undo.
local notes = require("tare.notes")
local scratch = require("tare.scratch")
local server = require("tare.server")
local session = require("tare.session")
local text = require("tare.text")
local views = require("tare.views")

local M = {}

---@alias tare.ChangedFile { path: string, state: string, detail: string }
---@alias tare.Hunk { id: string, state: string, line: integer, count: integer, title: string }

---@class tare.Review
---@field sessionId string
---@field turn? integer
---@field list integer
---@field before integer
---@field after integer
---@field report? integer Says what the last undo left as it was.
---@field from integer The window to go back to.
---@field files tare.ChangedFile[]
---@field path? string The file that the diff shows.
---@field hunks tare.Hunk[]
---@field asked integer Counts the requests for a file, so that only the last answer is shown.
---@field waiting integer How many requests are unanswered.
---@field afterwards? fun() To do once none is.

local LONGEST_WAIT = 10000
local STATES = {
  open = { "○ ", "Normal" },
  kept = { "✓ ", "TareDone" },
  undone = { "↶ ", "TareWithheld" },
  overwritten = { "! ", "TareWarning" },
}
local MOST_LISTED = 8
local namespace = vim.api.nvim_create_namespace("tare.review")

---@type tare.Review?
local review

---@param buf integer
---@return integer?
local function window(buf)
  return vim.fn.win_findbuf(buf)[1]
end

local function close()
  local closed = review
  if not closed then
    return
  end
  review = nil
  if scratch.delete({ closed.list, closed.before, closed.after, closed.report }) then
    vim.fn.win_gotoid(closed.from)
  end
end

--- A request whose answer is dropped if the review has been closed meanwhile.
---@param method string
---@param params table
---@param done fun(result: any)
local function request(method, params, done)
  local asking = review
  params.sessionId, params.turn = review.sessionId, review.turn
  server.flush()
  ---@param heed fun(answer: any)
  local function answered(heed)
    return function(answer)
      asking.waiting = asking.waiting - 1
      heed(answer)
      local afterwards = asking.afterwards
      if review == asking and asking.waiting == 0 and afterwards then
        asking.afterwards = nil
        afterwards()
      end
    end
  end
  local function show(result)
    if review == asking and window(review.list) and window(review.after) then
      done(result)
    end
  end
  asking.waiting = asking.waiting + 1
  server.request("tare/review/" .. method, params, answered(show), answered(server.report))
end

---@param buf integer
---@param content string
local function fill(buf, content)
  local lines = text.lines(content)
  if not vim.deep_equal(lines, vim.api.nvim_buf_get_lines(buf, 0, -1, false)) then
    scratch.write(buf, 0, -1, lines)
  end
end

---@param hunk tare.Hunk
---@return integer first
---@return integer last Where lines were only removed, these are the lines around the gap.
local function extent(hunk)
  local first = math.max(hunk.count == 0 and hunk.line - 1 or hunk.line, 1)
  local last = math.max(hunk.line + hunk.count - 1, hunk.line)
  local count = vim.api.nvim_buf_line_count(review.after)
  return math.min(first, count), math.min(last, count)
end

--- Neovim's diff sees no change of line ends, nor one that 'diffopt' ignores: it would fold the
--- hunk away, and `]c` would pass over it. To be called in the right window.
---@param hunk tare.Hunk
---@return boolean
local function is_unseen(hunk)
  local first, last = extent(hunk)
  for line = first, last do
    if vim.fn.diff_hlID(line, 1) ~= 0 or vim.fn.diff_filler(line) > 0 then
      return false
    end
  end
  return hunk.state ~= "undone" and vim.fn.diff_filler(last + 1) == 0
end

---@param shown { file: tare.ChangedFile, before?: string, after?: string, hunks: tare.Hunk[] }
local function show_file(shown)
  local path, win = shown.file.path, window(review.after)
  local other, view = review.path ~= path, vim.api.nvim_win_call(win, vim.fn.winsaveview)
  review.path, review.hunks = path, shown.hunks
  for _, side in ipairs({ "before", "after" }) do
    fill(review[side], shown[side] or "This file is not text.")
    if other then
      vim.bo[review[side]].syntax = shown[side] and vim.filetype.match({ filename = path }) or ""
    end
  end
  vim.api.nvim_buf_clear_namespace(review.after, namespace, 0, -1)
  for _, hunk in ipairs(shown.hunks) do
    local sign, state = STATES[hunk.state], hunk.state == "open" and "" or hunk.state
    vim.api.nvim_buf_set_extmark(review.after, namespace, extent(hunk) - 1, 0, {
      sign_text = sign[1],
      sign_hl_group = sign[2],
      virt_text = { { "  " .. text.join(hunk.title, state), "TareHint" } },
    })
  end
  local left = window(review.before)
  if left then
    local room = vim.api.nvim_win_get_width(left) - 10
    scratch.caption(left, "before · " .. text.squeeze(path, room, vim.fs.basename(path)), "")
  end
  scratch.caption(win, "now", "hunk: a keep · u undo · ]c next")
  vim.api.nvim_win_call(win, function()
    vim.cmd.diffupdate()
    local folded = not vim.iter(shown.hunks):any(is_unseen)
    vim.wo[win][0].foldenable, vim.wo[left or win][0].foldenable = folded, folded
    if other then
      view = { topline = 1, lnum = shown.hunks[1] and extent(shown.hunks[1]) or 1, col = 0 }
    end
    vim.fn.winrestview(view)
    -- Scrolls to the cursor now, not at the next redraw, so that the other side can follow.
    vim.fn.winline()
    vim.cmd.syncbind()
  end)
end

--- The file under the list's cursor.
---@return tare.ChangedFile?
local function chosen()
  return review.files[vim.fn.line(".", window(review.list))]
end

local function fetch_file()
  local file = chosen()
  review.asked = review.asked + 1
  local asked = review.asked
  if not file then
    return show_file({ file = { path = "" }, before = "", after = "", hunks = {} })
  end
  request("file", { path = file.path }, function(shown)
    if review.asked == asked then
      show_file(shown)
    end
  end)
end

---@param listed { title: string, files: tare.ChangedFile[] }
local function show_list(listed)
  local win, was = window(review.list), chosen()
  local lines, row, widest = {}, 1, 0
  for _, file in ipairs(listed.files) do
    widest = math.max(widest, vim.api.nvim_strwidth(text.one_line(file.path)))
  end
  widest = math.min(widest, math.max(vim.api.nvim_win_get_width(win) - 32, 20))
  for at, file in ipairs(listed.files) do
    local path = text.pad(text.squeeze(file.path, widest, vim.fs.basename(file.path)), widest)
    lines[at] = { STATES[file.state], { path .. "  " }, { text.one_line(file.detail), "TareHint" } }
    row = was and was.path == file.path and at or row
  end
  review.files = listed.files
  scratch.paint(review.list, lines)
  vim.api.nvim_win_set_cursor(win, { row, 0 })
  scratch.caption(win, listed.title, "a keep · u undo · A U all · ⏎ diff · g? keys")
  vim.api.nvim_win_set_height(win, math.max(math.min(#lines, MOST_LISTED), 1) + 1)
  fetch_file()
end

--- It waits for what the user has asked for, which the server would else be slower to answer.
local function refresh()
  if review.waiting > 0 then
    review.afterwards = refresh
  else
    request("list", {}, show_list)
  end
end

---@param verb "keep"|"undo"
---@param params { path?: string, hunk?: string }
local function decide(verb, params)
  request(verb, params, function(listed)
    require("tare.edits").reload()
    scratch.delete({ review.report })
    show_list(listed)
    if listed.message:find("\n") then
      review.report = views.read("Review", listed.message, nil, false)
    elseif listed.message ~= "" then
      notes.ring(listed.message, nil, vim.log.levels.INFO)
    end
  end)
end

--- Neovim keeps the cursors of a diff's two sides together, so the right one stands for both.
---@return tare.Hunk?
local function hunk_at_cursor()
  local line = vim.fn.line(".", window(review.after))
  return vim.iter(review.hunks):find(function(hunk)
    local first, last = extent(hunk)
    return hunk.state ~= "undone" and first <= line and line <= last
  end)
end

--- Neovim's own motion, which also stops at the hunks that it does not see.
---@param key string
---@param step 1|-1
local function to_hunk(key, step)
  vim.fn.win_gotoid(window(review.after))
  local from = vim.fn.line(".")
  vim.cmd("silent! normal! " .. key)
  for _, hunk in ipairs(review.hunks) do
    local first, to = extent(hunk), vim.fn.line(".")
    local nearer = to == from or (to - first) * step > 0
    if (first - from) * step > 0 and nearer and is_unseen(hunk) then
      vim.api.nvim_win_set_cursor(0, { first, 0 })
    end
  end
end

--- A key that is typed ahead acts on what the keys before it will have shown.
---@param buf integer
---@param key string
---@param about string
---@param act fun()
local function map_in_turn(buf, key, about, act)
  scratch.map(buf, "n", key, about, function()
    local asking = review
    local settled = vim.wait(LONGEST_WAIT, function()
      return asking.waiting == 0
    end, 5)
    if settled and review == asking then
      act()
    end
  end)
end

---@param verb "keep"|"undo"
---@param key string For what is under the cursor. Its capital is for all that the window shows.
local function map_decision(verb, key)
  map_in_turn(review.list, key, verb .. " this file", function()
    if chosen() then
      decide(verb, { path = chosen().path })
    end
  end)
  map_in_turn(review.list, key:upper(), verb .. " all that is not kept", function()
    decide(verb, {})
  end)
  for _, buf in ipairs({ review.before, review.after }) do
    map_in_turn(buf, key, verb .. " this hunk", function()
      local hunk = hunk_at_cursor()
      if hunk then
        decide(verb, { path = review.path, hunk = hunk.id })
      else
        notes.ring("The cursor is on no change. ]c goes to the next one.")
      end
    end)
    map_in_turn(buf, key:upper(), verb .. " this file", function()
      if review.hunks[1] then
        decide(verb, { path = review.path })
      end
    end)
  end
end

local function map_keys()
  map_decision("keep", "a")
  map_decision("undo", "u")
  scratch.map(review.list, "n", "<CR>", "go to the diff", function()
    vim.fn.win_gotoid(window(review.after))
  end)
  for _, buf in ipairs({ review.list, review.before, review.after }) do
    for key, step in pairs({ ["<Tab>"] = 1, ["<S-Tab>"] = -1 }) do
      scratch.map(buf, "n", key, step == 1 and "next file" or "previous file", function()
        local win = window(review.list)
        local row = (vim.fn.line(".", win) - 1 + step) % math.max(#review.files, 1) + 1
        vim.api.nvim_win_set_cursor(win, { row, 0 })
        fetch_file()
      end)
    end
    for key, step in pairs({ ["]c"] = 1, ["[c"] = -1 }) do
      map_in_turn(buf, key, step == 1 and "next hunk" or "previous hunk", function()
        for _ = 1, vim.v.count1 do
          to_hunk(key, step)
        end
      end)
    end
    scratch.map(buf, "n", "q", "close the review", close)
    scratch.map(buf, "n", "g?", "list the keys", function()
      vim.cmd.help("tare-review")
    end)
  end
end

local function watch()
  local group = vim.api.nvim_create_augroup("tare.review", {})
  vim.api.nvim_create_autocmd("CursorMoved", {
    group = group,
    buffer = review.list,
    callback = function()
      if review and chosen() and chosen().path ~= review.path then
        fetch_file()
      end
    end,
  })
  -- The user may have edited a file meanwhile.
  vim.api.nvim_create_autocmd("TabEnter", {
    group = group,
    callback = function()
      if review and scratch.window(review.list) then
        refresh()
      end
    end,
  })
  local watched = review
  for _, buf in ipairs({ review.list, review.before, review.after }) do
    vim.api.nvim_create_autocmd("BufWinLeave", {
      group = group,
      buffer = buf,
      callback = vim.schedule_wrap(function()
        if review == watched then
          close()
        end
      end),
    })
  end
  vim.api.nvim_create_autocmd("User", {
    group = group,
    pattern = "TareChanged",
    callback = function(event)
      if review and review.sessionId ~= session.id then
        close()
      elseif review and event.data.context then
        refresh()
      end
    end,
  })
end

--- In a tab page of its own.
---@param turn? integer None for the whole session.
function M.open(turn)
  close()
  review = {
    sessionId = session.id,
    turn = turn,
    list = scratch.buffer("tare://review"),
    before = scratch.buffer("tare://was"),
    after = scratch.buffer("tare://now"),
    from = vim.api.nvim_get_current_win(),
    files = {},
    hunks = {},
    asked = 0,
    waiting = 0,
  }
  vim.cmd.stopinsert()
  vim.cmd("tab sbuffer " .. review.list)
  scratch.dress(
    vim.api.nvim_get_current_win(),
    { wrap = false, cursorline = true, winfixheight = true }
  )
  local left = vim.api.nvim_open_win(review.before, false, { split = "below" })
  local right = vim.api.nvim_open_win(review.after, false, { split = "right", win = left })
  views.diff_side(left)
  views.diff_side(right)
  vim.wo[right][0].signcolumn = "yes:1"
  map_keys()
  watch()
  vim.bo[review.list].filetype = "tare-review"
  request("list", {}, show_list)
end

return M
