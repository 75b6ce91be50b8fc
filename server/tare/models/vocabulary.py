"""tiktoken's o200k_base vocabulary: finding it, fetching it and loading it.

tiktoken would download it in the caller's thread, with no timeout, and can be pointed at another
folder only through an environment variable, which the user's commands would inherit.
"""

import base64
import contextlib
import hashlib
import os
import threading
from pathlib import Path
from typing import TYPE_CHECKING

from tare.models.memo import publish
from tare.schema.errors import TareError

if TYPE_CHECKING:
    from tiktoken import Encoding

ADDRESS = "https://openaipublic.blob.core.windows.net/encodings/o200k_base.tiktoken"
_FILE_NAME = hashlib.sha1(ADDRESS.encode()).hexdigest()
_SHA256 = "446a9538cb6c348e3516120d7c08b09f57c36495e2acfffe59a5bf8b0cfb1a2d"

_loading = threading.Lock()
_encoding: "Encoding | None" = None


class Vocabulary:
    def __init__(self, cache: Path) -> None:
        folder = os.environ.get("TIKTOKEN_CACHE_DIR") or cache / "tiktoken"
        self._path = Path(folder) / _FILE_NAME
        self._data = b""
        self._download = threading.Thread(target=self._fetch, name="vocabulary", daemon=True)
        self._lock = threading.Lock()

    def at_hand(self) -> bool:
        """Whether it can be loaded. If not, a download starts that nothing waits for."""
        with self._lock:
            if not self._data and self._download.ident is None:
                with contextlib.suppress(OSError):
                    self._accept(self._path.read_bytes())
                if not self._data:
                    self._download.start()
            return bool(self._data)

    def encoding(self) -> "Encoding":
        global _encoding
        with _loading:
            _encoding = _encoding or _load(self._data)
            return _encoding

    def _accept(self, data: bytes) -> bool:
        whole = hashlib.sha256(data).hexdigest() == _SHA256
        if whole:
            self._data = data
        return whole

    def _fetch(self) -> None:
        from httpx2 import HTTPError

        from tare.network.http import client

        with contextlib.suppress(OSError, HTTPError, TareError), client(ADDRESS) as http:
            if self._accept(http.get(ADDRESS, timeout=60, follow_redirects=True).content):
                publish(self._path, self._data)


def _load(data: bytes) -> "Encoding":
    import tiktoken
    from tiktoken_ext import openai_public  # type: ignore[import-untyped]

    pairs = map(bytes.split, data.splitlines())
    ranks = {base64.b64decode(token): int(rank) for token, rank in pairs}
    # The encoding's definition is tiktoken's own; only the reading of its file is replaced.
    reader, openai_public.load_tiktoken_bpe = (
        openai_public.load_tiktoken_bpe,
        lambda *_, **__: ranks,
    )
    try:
        return tiktoken.Encoding(**openai_public.o200k_base())
    finally:
        openai_public.load_tiktoken_bpe = reader
        ranks.clear()  # 25 MB that only pickling would use: the encoder has a copy of its own.
