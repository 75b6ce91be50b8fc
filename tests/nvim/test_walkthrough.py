"""The main job, with nothing faked: Neovim, the terminal, the server and llama.cpp."""

import json
import re
import subprocess

from tests.cli.terminal import COMMAND


def test_a_person_chats_weighs_a_file_and_excludes_it(llama, neovim, home, root):
    llama.configure(home)
    (root / "prices.py").write_text("".join(f"PRICE_{n} = {n * 7}\n" for n in range(40)))
    editor = neovim("prices.py")
    editor.patience = 150
    editor.attached()
    assert "not in the context" in editor.hover()

    def replied(count):
        editor.until(lambda: editor.transcript.count("chat/smol · ") == count)
        editor.idle()

    def reported():
        editor.run("Tare context")
        editor.at("tare://context")
        found = editor.until(lambda: re.search(r"([\d,]+) reported", editor.text("tare://context")))
        editor.run("bwipeout")
        return int(found[1].replace(",", ""))

    editor.send("What is in @prices.py ?")
    replied(1)
    question = ["chat", "-p", "What is the capital of France?", "--session", editor.session]
    answer = json.loads(subprocess.check_output([*COMMAND, *question, "--json"], cwd=root))
    replied(2)
    assert answer["text"].strip().split("\n")[0] in editor.transcript
    before = reported()

    editor.go_to("prices.py", "PRICE_3")
    assert re.search(r"\d in the context", editor.hover())
    editor.act("exclude")
    editor.until(lambda: "· excluded" in editor.transcript)
    editor.send("And of Italy?")
    replied(3)
    assert reported() < before - 200
