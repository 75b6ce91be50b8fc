import os
import random
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import click.core
import pytest

from tare.models import tokenizers
from tare.models import vocabulary as vocabulary_module
from tare.models.documents import count_document
from tare.models.tokenizers import Tokenizers

SOURCE = "".join(Path(click.core.__file__).read_text(encoding="utf-8").splitlines(True)[:2000])
each_tokenizer = pytest.mark.parametrize("name", ["o200k_base", "claude-3", "claude-4.8"])


@pytest.fixture
def counter(home):
    return lambda name: Tokenizers(home / "cache").counter(name)


@pytest.mark.skipif(sys.version_info < (3, 12), reason="ctok needs Python 3.12")
@pytest.mark.parametrize(
    ("name", "tokens"), [("claude-3", 3), ("claude-4.7", 4), ("claude-4.8", 4)]
)
def test_claude_is_counted_exactly_with_no_frame(counter, name, tokens):
    assert (counter(name).count("hello, world"), counter(name).exact) == (tokens, True)


def test_another_models_tokenizer_stands_in_as_inexact(counter, monkeypatch):
    monkeypatch.setattr(tokenizers, "_ctok_version", lambda: None)
    found = [counter(name) for name in ("o200k_base", None, "claude-3", "claude-4.8")]
    assert [it.count(" word" * 100) for it in found] == [100, 100, 125, 161]
    assert [it.exact for it in found] == [True, False, False, False]


@each_tokenizer
def test_odd_text_is_counted(counter, name):
    count = counter(name).count
    assert count("") == 0
    assert count("<|endoftext|>") > 2
    assert count("a\ud83d\0b") == count("a\ufffd\0b")


def test_huge_runs_and_lines_are_counted(counter):
    count = counter("o200k_base").count
    assert count(" " * 2_000_000) == pytest.approx(2_000_000 / 128, rel=0.02)
    assert count(" word" * 10_000_000) == 10_000_000


def test_a_warm_reopen_loads_no_tokenizer(counter, home):
    names, texts = ["o200k_base", "claude-4.8"], {1: "one", 2**63 - 1: "two words"}
    counted = [dict(counter(name).count_all(texts)) for name in names]
    code = (
        "import sys, pathlib; from tare.models.tokenizers import Tokenizers;"
        "found = Tokenizers(pathlib.Path(sys.argv[1]));"
        f"print([found.counter(name).count_all({texts}) for name in {names}]);"
        "print({'ctok', 'tiktoken'} & {*sys.modules})"
    )
    said = subprocess.check_output([sys.executable, "-c", code, home / "cache"], text=True)
    assert said.splitlines() == [str(counted), "set()"]


def test_a_damaged_or_unwritable_cache_costs_only_time(counter, home):
    counter(None).count_all({1: "one"})
    (file,) = (home / "cache" / "weights").iterdir()
    file.write_bytes(b"not a database" * 100)
    assert counter(None).count_all({1: "two words"})[1] == 2
    assert counter(None).count_all({1: "the stored count is used"})[1] == 2
    assert Tokenizers(file / "below a file").counter(None).count_all({1: "one"})[1] == 1


def test_counters_can_share_a_cache_at_the_same_time(counter):
    texts = {size: " word" * size for size in range(200)}
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: counter(None).count_all(texts), range(8)))
    assert results == [{size: size for size in texts}] * 8


def test_an_estimate_stands_in_until_the_vocabulary_has_arrived(home, vocabulary, monkeypatch):
    (whole,) = vocabulary.iterdir()
    target = home / "cache" / "tiktoken" / whole.name
    target.parent.mkdir(parents=True)
    target.write_bytes(b"half a download")

    class Serve(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(whole.read_bytes())

    monkeypatch.delenv("TIKTOKEN_CACHE_DIR")
    with HTTPServer(("127.0.0.1", 0), Serve) as server:
        monkeypatch.setattr(vocabulary_module, "ADDRESS", f"http://127.0.0.1:{server.server_port}")
        found = Tokenizers(home / "cache")
        early = found.counter("o200k_base")
        assert (early.name, early.exact, early.count("x" * 400)) == ("characters", False, 100)
        (download,) = (it for it in threading.enumerate() if it.name == "vocabulary")
        server.handle_request()
        download.join()
    assert found.counter("o200k_base").exact
    assert found.counter("o200k_base").count("hello, world") == 3
    assert target.read_bytes() == whole.read_bytes()
    assert "TIKTOKEN_CACHE_DIR" not in os.environ


@each_tokenizer
@pytest.mark.parametrize("text", [SOURCE, SOURCE.replace("\n", "\r\n"), "", "\n" * 900], ids=len)
def test_a_document_weighs_what_its_whole_text_does(counter, name, text):
    found = counter(name)
    assert count_document(found, text) == pytest.approx(found.count(text), rel=0.005)


def test_a_keystroke_recounts_a_small_part():
    class Tally:
        seen = 0

        def count(self, text):
            self.seen += len(text)
            return len(text)

    tally, text, dice = Tally(), SOURCE, random.Random(1)
    count_document(tally, text)
    for _ in range(50):
        at, tally.seen = dice.randrange(len(text)), 0
        text = text[:at] + dice.choice("x\n") + text[at:]
        assert count_document(tally, text) == len(text)
        assert tally.seen < len(text) / 6
