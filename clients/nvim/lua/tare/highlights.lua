--- The highlight groups. A colour scheme or the user may set any of them.
local LINKS = {
  TareTitle = "Title",
  TareKey = "Special",
  TareHint = "Comment",
  TareWeight = "Comment",
  TareWithheld = "Comment",
  TareTag = "DiagnosticWarn",
  TareHeavy = "DiagnosticWarn",
  TareWarning = "DiagnosticWarn",
  TareError = "DiagnosticError",
  TareSystem = "DiagnosticHint",
  TareTools = "DiagnosticWarn",
  TarePins = "DiagnosticError",
  TareConversation = "DiagnosticOk",
  TareFree = "NonText",
}

for group, link in pairs(LINKS) do
  vim.api.nvim_set_hl(0, group, { link = link, default = true })
end
