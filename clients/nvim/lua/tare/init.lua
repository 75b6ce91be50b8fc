--- What a user's config calls. See `:help tare`.
local M = {}

---@param options? tare.Options
function M.setup(options)
  require("tare.config").set(options or {})
end

--- The session's state and size, with `%` doubled. Empty until a session is open.
---@return string
function M.statusline()
  local status = require("tare.session").status
  if not status then
    return ""
  end
  local state = status.running and status.activity or ""
  if require("tare.approval").waiting() then
    state = "waiting for you"
  end
  local text = require("tare.text")
  return text.for_statusline("Tare " .. text.join(state, status.short))
end

return M
