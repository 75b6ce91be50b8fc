--- Finds the server, and installs it into the plugin's own clone if there is no other.
local config = require("tare.config")

local M = {}

local WINDOWS = vim.fn.has("win32") == 1
local here = vim.fs.abspath(debug.getinfo(1, "S").source:sub(2))
local clone = vim.fs.normalize(vim.fs.dirname(here) .. "/../../../..")
local own = clone .. (WINDOWS and "/.venv/Scripts/tare.exe" or "/.venv/bin/tare")
local setup = clone .. (WINDOWS and "/clients/nvim/setup.cmd" or "/scripts/setup")

--- The server's command line, which may not be installed yet.
---@return string[]
function M.command()
  local on_path = vim.fn.exepath("tare")
  return config.options.cmd or { on_path ~= "" and on_path or own, "serve" }
end

--- Call `ready` with a command line that can be run, or `failed` with the reason.
---@param ready fun(command: string[])
---@param failed fun(message: string)
function M.ensure(ready, failed)
  local command = M.command()
  if config.options.cmd or command[1] ~= own then
    if vim.fn.executable(command[1]) == 0 then
      return failed(("%s cannot be run. Correct Tare's `cmd` option."):format(command[1]))
    end
    return ready(command)
  end
  if vim.fn.executable(setup) == 0 then
    return failed("Tare's server is not on PATH. See :help tare-install.")
  end
  local fresh = vim.fn.executable(own) == 0
  if fresh then
    vim.notify("Tare is installing its server …")
  end
  -- It returns at once unless an update of the clone has changed the dependencies.
  vim.system(
    { setup },
    { text = true },
    vim.schedule_wrap(function(done)
      if done.code ~= 0 then
        local advice = "Tare's server could not be installed. Mend this, then run :Tare again.\n"
        return failed(advice .. vim.trim(done.stderr))
      end
      if fresh then
        vim.notify("Tare's server is installed.")
      end
      ready(command)
    end)
  )
end

return M
