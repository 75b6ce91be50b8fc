--- The plugin's few options. All else is set in Tare's own config.toml.
local M = {}

---@class tare.Options
---@field cmd? string[] The server's command line.
---@field attach? boolean|fun(buf: integer): boolean Which files the server is told of.
---@field hover? "anywhere"|"first-line"|"off" Overrides `editor.hover` in config.toml.
---@field width? number The chat's width: columns, or a share of the screen if below 1.

local DEFAULTS = { attach = true, width = 0.42 }
local TYPES = {
  cmd = { "table" },
  attach = { "boolean", "function" },
  hover = { "string" },
  width = { "number" },
}

---@type tare.Options
M.options = DEFAULTS

---@param options tare.Options
function M.set(options)
  for name, value in pairs(options) do
    if not TYPES[name] then
      error(("Tare has no option named %q. See :help tare-options."):format(name), 0)
    end
    vim.validate(name, value, TYPES[name])
  end
  M.options = vim.tbl_extend("force", DEFAULTS, options)
end

return M
