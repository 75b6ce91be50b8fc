"""One MCP server's entry, as any client writes it, put in Tare's terms."""

import json
import os
import re
from pathlib import Path
from typing import Any

from tare.schema.errors import TareError
from tare.schema.mcp import McpServerConfig, OAuthConfig
from tare.schema.text import one_line

# Here and below, keys are spelt in lower case with no punctuation, so that every style matches.
_SYNONYMS = {
    "serverurl": "url",
    "httpurl": "url",
    "transport": "type",
    "transporttype": "type",
    "environment": "env",
    "httpheaders": "headers",
    "auth": "oauth",
    "includetools": "enabled_tools",
    "allowedtools": "enabled_tools",
    "excludetools": "disabled_tools",
}
_AS_A_LIST = {"tools": "enabled_tools"}
_TYPES = {
    "stdio": "stdio",
    "local": "stdio",
    "http": "http",
    "streamablehttp": "http",
    "sse": "sse",
    "remote": None,
}
_ONLY_FOR_SHOW = "name displayname title description comment comments note notes schema icon"
_ONLY_FOR_SHOW += " iconpath version gallery source"
_APPROVALS = ("autoapprove", "alwaysallow", "trust")


def understood(entry: Any, root: Path) -> tuple[Any, list[str]]:
    """The entry, and what to tell the user of it. Raises TareError if it must not be started."""
    if not isinstance(entry, dict):
        return entry, []
    if isinstance(transport := entry.get("transport"), dict):
        entry = entry | {"transport": None} | transport
    given = _filled_in(entry, root)
    # As a table, `tools` holds settings for each tool, and is no filter.
    synonyms = _SYNONYMS if isinstance(given.get("tools"), dict) else _SYNONYMS | _AS_A_LIST
    server, rest = _known(given, McpServerConfig, synonyms)
    others = {_plain(key): key for key in rest}

    def take(key: str) -> Any:
        return rest.pop(others[key]) if key in others else None

    if False in [take(key) for key in ("enabled", "enable", "active", "isactive")]:
        server["disabled"] = True
    if take("sandboxenabled") and not server.get("disabled"):
        raise TareError("it asks for a sandbox, which Tare does not give to servers")
    if type(timeout := rest.get("timeout", 0)) in (int, float) and timeout > 0:
        # Some clients count milliseconds, and some seconds up to an hour.
        seconds = take("timeout") / (1000 if timeout > 3600 else 1)
        server.setdefault("tool_timeout_sec", seconds)
    if isinstance(command := server.get("command"), list) and command and "args" not in server:
        server["command"], *server["args"] = command
    if isinstance(kind := server.get("type", "http" if "httpUrl" in given else None), str):
        if _plain(kind) not in _TYPES and not server.get("disabled"):
            raise TareError("its `type` is none of stdio, http and sse")
        server["type"] = _TYPES.get(_plain(kind))
    if isinstance(server.get("headers", {}), dict):
        from_variables = variables if isinstance(variables := take("envhttpheaders"), dict) else {}
        headers = {name: f"${{{variable}}}" for name, variable in from_variables.items()}
        if variable := take("bearertokenenvvar"):
            headers["Authorization"] = f"Bearer ${{{variable}}}"
        server["headers"] = headers | server.get("headers", {})
    if isinstance(server.get("oauth"), dict):
        server["oauth"], unknown = _oauth(server["oauth"])
        rest |= {f"oauth.{key}": value for key, value in unknown.items()}
    elif not isinstance(server.get("oauth", True), bool):
        rest["auth"] = server.pop("oauth")
    return _as_text(server), [] if server.get("disabled") else _warnings(server, rest)


def _oauth(given: dict[str, Any]) -> tuple[dict[str, Any] | bool, dict[str, Any]]:
    oauth, rest = _known(given, OAuthConfig, {"scope": "scopes"})
    if isinstance(oauth.get("scopes"), str):
        oauth["scopes"] = oauth["scopes"].split()
    if port := rest.pop("callbackPort", None) or rest.pop("callback_port", None):
        oauth.setdefault("redirect_uri", f"http://localhost:{port}/callback")
    return (False, {}) if rest.pop("enabled", True) is False else (oauth, rest)


def _known(
    given: dict[str, Any], shape: type[McpServerConfig | OAuthConfig], synonyms: dict[str, str]
) -> tuple[dict[str, Any], dict[str, Any]]:
    """The settings of that shape, by its own names, and all the others."""
    names = {_plain(name): name for name in shape.__struct_fields__} | synonyms
    known = {names[_plain(key)]: value for key, value in given.items() if _plain(key) in names}
    return known, {key: value for key, value in given.items() if _plain(key) not in names}


def _warnings(server: dict[str, Any], rest: dict[str, Any]) -> list[str]:
    said = [
        key
        for key, value in rest.items()
        if (value or value is False) and not key.startswith(("_", "//"))
    ]
    told = []
    if approvals := [key for key in said if _plain(key) in _APPROVALS and rest[key]]:
        told.append(
            f"still asks before each call, whatever `{approvals[0]}` says. "
            "Answer “always” to allow a tool."
        )
    if unused := [it for it in said if _plain(it) not in (*_APPROVALS, *_ONLY_FOR_SHOW.split())]:
        names = one_line(", ".join(f"`{key}`" for key in unused), 200)
        told.append(f"runs without {names}, which Tare does not know. Check that it can do so.")
    if found := re.search(r"\$\{(input|command|config):", str(server)):
        told.append(
            f"may not work, as only VS Code fills in ${{{found[1]}:…}}. "
            "Write ${NAME} there, and set that environment variable."
        )
    return told


def _filled_in(value: Any, root: Path, depth: int = 2) -> Any:
    """Without nulls, and with the editors' names for folders replaced."""
    if isinstance(value, dict) and depth:
        kept = ((key, each) for key, each in value.items() if each is not None)
        return {key: _filled_in(each, root, depth - 1) for key, each in kept}
    if isinstance(value, list) and depth:
        return [_filled_in(each, root, depth - 1) for each in value]
    if isinstance(value, str) and "${" in value:
        places = {
            "workspaceFolder": root,
            "workspaceRoot": root,
            "workspaceFolderBasename": root.name,
            "userHome": Path.home(),
            "pathSeparator": os.sep,
            "/": os.sep,
        }
        for name, place in places.items():
            value = value.replace(f"${{{name}}}", str(place))
    return value


def _as_text(server: dict[str, Any]) -> dict[str, Any]:
    """A port or a switch is often written without its quotes."""

    def text(value: object) -> object:
        return json.dumps(value) if isinstance(value, int | float) else value

    for key in ("args", "env", "headers"):
        if isinstance(value := server.get(key), dict):
            server[key] = {name: text(each) for name, each in value.items()}
        elif isinstance(value, list):
            server[key] = list(map(text, value))
    return server


def _plain(key: str) -> str:
    return re.sub(r"[^a-z]", "", key.lower())
