"""One session, carried through the terminal, Neovim and the protocol client."""

import asyncio
from contextlib import ExitStack

from tests.cli.terminal import Terminal
from tests.client import Connected
from tests.nvim.editor import Editor

SECRET = "the vault opens at dawn"


def test_what_one_client_excludes_another_includes(program, fake, home, root):
    fake.configure(home)
    (root / "plan.txt").write_text(f"{SECRET}\n")
    said = []

    def turn(send, *, sent):
        """One more turn in some client. Its request holds all that was said in any of them."""
        question, answer = f"Question {len(said)}?", f"Answer {len(said)}."
        fake.say(answer)
        send(question, answer)
        request = fake.requests[-1].text
        assert (SECRET in request) == sent
        assert ("[tool result excluded by user — " in request) != sent
        places = [request.index(words) for words in [*said, question]]
        assert places == sorted(places)
        said.extend([question, answer])

    def in_terminal(question, answer):
        terminal.idle()
        terminal.enter(question)
        terminal.sees(answer)
        terminal.idle()

    with ExitStack() as stack:
        terminal = Terminal(root)
        stack.callback(terminal.child.close, force=True)
        fake.say(calls=[("read", {"path": "plan.txt"})])
        turn(in_terminal, sent=True)

        editor = Editor(program("nvim"), root)
        stack.callback(editor.close)
        editor.run("Tare sessions")
        editor.pick("Question 0?")
        editor.go_to("tare://session", SECRET)
        editor.act("exclude")
        editor.sees("excluded")
        terminal.sees("xcluded")
        turn(in_terminal, sent=False)
        editor.sees(said[-1])

        run = stack.enter_context(asyncio.Runner()).run
        client = Connected(root)
        run(client.launch())
        stack.callback(lambda: run(client.close()))
        run(client.open(editor.session))
        block = run(client.block("toolResult"))
        assert block["state"] == "excluded"
        run(client.include(block["id"]))
        turn(editor.turn, sent=True)

        terminal.sees(said[-1])
        terminal.enter(f"/exclude {block['id']}")
        run(client.until(lambda: any(item["state"] == "excluded" for item in client.items)))
        turn(lambda question, _: run(client.send(question)), sent=False)

        editor.sees(said[-1])
        editor.go_to("tare://session", SECRET)
        editor.act("include")
        run(client.until(lambda: all(item["state"] == "included" for item in client.items)))
        turn(in_terminal, sent=True)
