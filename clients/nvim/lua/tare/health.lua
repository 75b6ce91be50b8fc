--- `:checkhealth tare`.
local install = require("tare.install")
local server = require("tare.server")

local M = {}

local DOCTOR_WAIT_MS = 30000

function M.check()
  vim.health.start("Server")
  local command = install.command()
  if vim.fn.executable(command[1]) == 0 then
    return vim.health.error(command[1] .. " cannot be run.", {
      "Run :Tare, which installs the server if none is on PATH and `cmd` is not set.",
      "See :help tare-install.",
    })
  end
  vim.health.ok("Command: " .. table.concat(command, " "))
  vim.health.info("Workspace: " .. server.root)
  if server.client then
    vim.health.ok(
      "Running, version " .. (vim.tbl_get(server.client, "server_info", "version") or "?")
    )
  else
    vim.health.info("Not running. It starts with the first file, or with :Tare.")
  end
  vim.health.info("Its errors are logged in " .. vim.lsp.log.get_filename())

  vim.health.start("tare doctor")
  local doctor = vim.list_slice(command, 1, vim.fn.index(command, "serve"))
  if #doctor == 0 then
    return vim.health.info("`cmd` has no `serve` argument, so run `tare doctor` yourself.")
  end
  table.insert(doctor, "doctor")
  local options = { cwd = server.root, text = true, env = { NO_COLOR = "1" } }
  local done = vim.system(doctor, options):wait(DOCTOR_WAIT_MS)
  local report = done.code == 0 and vim.health.ok or vim.health.warn
  report(vim.trim((done.stdout or "") .. (done.stderr or "")))
end

return M
