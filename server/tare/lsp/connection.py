"""Mends the places where pygls would garble a message or leave a request unanswered."""

import json
from typing import Any

from cattrs import Converter
from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.protocol import (
    JsonRPCNotification,
    JsonRPCRequestMessage,
    JsonRPCResponseMessage,
    LanguageServerProtocol,
    default_converter,
)

_UNTYPED = (JsonRPCRequestMessage, JsonRPCNotification, JsonRPCResponseMessage)


def plain_converter() -> Converter:
    """Tare's own params and results stay dicts; pygls would make lossy namedtuples of them."""
    converter: Converter = default_converter()  # type: ignore[no-untyped-call]

    def structure(data: dict[str, Any], kind: Any) -> Any:
        return kind(**{field.name: data.get(field.name) for field in kind.__attrs_attrs__})

    def unstructure(message: Any) -> dict[str, Any]:
        return {field.name: getattr(message, field.name) for field in message.__attrs_attrs__}

    for kind in _UNTYPED:
        converter.register_structure_hook(kind, structure)
        converter.register_unstructure_hook(kind, unstructure)  # Without copying the payload.
    return converter


class Connection(LanguageServerProtocol):
    def structure_message(self, data: dict[str, Any]) -> Any:
        """pygls calls this for every object in a message, the innermost first."""
        if "jsonrpc" not in data or data.keys().isdisjoint(("method", "result", "error")):
            return data
        try:
            if not isinstance(data.get("method", ""), str):
                return data
            return super().structure_message(data)
        except JsonRpcException:
            return _Malformed(data)

    def handle_message(self, message: Any) -> None:
        if isinstance(message, dict | list):
            fields = message if isinstance(message, dict) else {}
            malformed = isinstance(message, _Malformed)
            code = types.ErrorCodes.InvalidParams if malformed else types.ErrorCodes.InvalidRequest
            if "result" not in fields and "error" not in fields:
                told = (
                    f"The message does not fit {fields.get('method', 'a request')} as LSP has it."
                )
                self._refuse(fields.get("id"), code, told)
        elif self._shutdown and hasattr(message, "method") and hasattr(message, "id"):
            self._refuse(message.id, types.ErrorCodes.InvalidRequest, "Tare has shut down.")
        elif (
            self._workspace is None
            and hasattr(message, "id")
            and getattr(message, "method", "") != "initialize"
        ):
            self._refuse(
                message.id, types.ErrorCodes.ServerNotInitialized, "Send initialize first."
            )
        else:
            self._server.on_message(getattr(message, "method", ""))  # type: ignore[attr-defined]
            super().handle_message(message)

    def _send_data(self, data: Any) -> None:
        """Tare's own data goes straight to JSON, which is far quicker than by way of a dict."""
        payload = getattr(data, "result", None) or getattr(data, "params", None)
        if hasattr(payload, "__struct_fields__") and self.writer:
            import msgspec

            message = {it.name: getattr(data, it.name) for it in data.__attrs_attrs__}
            try:
                body = msgspec.json.encode(message)
            except ValueError:  # A lone surrogate from the editor, which `json` can escape.
                body = json.dumps(msgspec.to_builtins(message)).encode()
            self.writer.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        else:
            super()._send_data(data)

    def _refuse(self, request: Any, code: int, message: str) -> None:
        if isinstance(request, str | int):
            self._send_response(request, error=types.ResponseError(code=code, message=message))


class _Malformed(dict[str, Any]):
    pass
