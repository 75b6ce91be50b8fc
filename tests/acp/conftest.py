"""An editor made of the SDK's client, talking to the agent in this process."""

import asyncio
import socket
from pathlib import Path

import pytest
from acp import RequestError, connect_to_agent, run_agent
from acp import schema as s

from tare.acp import buffers, lagging
from tare.acp.agent import TareAgent

ZED = {"terminal_output": True, "terminal-auth": True}
"""What Zed 0.226 adds to its capabilities."""


class Editor:
    """Like Zed, it hides a file's BOM and carriage returns, and saves what it is given."""

    def __init__(self, root):
        self.root, self.session = root, None
        self.heard = []
        """Every message from the agent, as JSON."""
        self.typed, self.read, self.written = {}, [], []
        self.saves, self.formats, self.answer = True, str, "once"
        self.asked, self.changed = asyncio.Queue(), asyncio.Event()

    def observe(self, event):
        if event.direction.value == "incoming":
            self.heard.append(event.message)
            self.changed.set()

    async def session_update(self, **_):
        pass

    async def request_permission(self, tool_call, options, **_):
        answer = asyncio.get_running_loop().create_future()
        self.asked.put_nowait((tool_call, options, answer))
        chosen = self.answer or await answer
        if chosen == "cancelled":
            return s.RequestPermissionResponse(outcome=s.DeniedOutcome())
        return s.RequestPermissionResponse(outcome=s.AllowedOutcome(option_id=chosen))

    async def read_text_file(self, path, **_):
        self.read.append(path := Path(path))
        if path not in self.typed and not path.exists():
            raise RequestError.resource_not_found(str(path))
        text = self.typed[path] if path in self.typed else path.read_text("utf-8-sig", "replace")
        return s.ReadTextFileResponse(content=text)

    async def write_text_file(self, path, content, **_):
        if self.saves is None:
            raise RequestError(-32603, "The buffer is locked")
        self.written.append((path := Path(path), content))
        self.typed[path] = content
        if self.saves:
            path.write_bytes(self.formats(self.typed.pop(path)).encode())

    async def new(self, folder=None, **more):
        made = await self.agent.new_session(cwd=str(folder or self.root), **more)
        self.session = made.session_id
        return made

    async def prompt(self, *blocks, session=None):
        """The stop reason. `updates` then gives only what came of this prompt."""
        self.heard.clear()
        prompt = [s.TextContentBlock(text=it) if isinstance(it, str) else it for it in blocks]
        answer = await self.agent.prompt(session_id=session or self.session, prompt=prompt)
        return answer.stop_reason

    async def ask(self, *blocks):
        assert await self.prompt(*blocks) == "end_turn"
        return self.text()

    def updates(self, *kinds):
        found = (
            it["params"]["update"] for it in self.heard if it.get("method") == "session/update"
        )
        return [update for update in found if update["sessionUpdate"] in kinds]

    def text(self, kind="agent_message_chunk"):
        return "".join(update["content"]["text"] for update in self.updates(kind))

    def calls(self):
        """Each as it now stands. None may be updated before it is announced, or announced twice."""
        rows = {}
        for update in self.updates("tool_call", "tool_call_update"):
            assert (update["toolCallId"] in rows) == (update["sessionUpdate"] != "tool_call")
            rows[update["toolCallId"]] = rows.get(update["toolCallId"], {}) | update
        return list(rows.values())

    async def until(self, condition):
        async with asyncio.timeout(60):
            while not (found := condition()):
                self.changed.clear()
                await self.changed.wait()
        return found


@pytest.fixture
async def connect(root, monkeypatch):
    monkeypatch.setattr(buffers, "_READ_SECONDS", 60)  # A busy machine is no silent editor.
    monkeypatch.setattr(lagging, "_GIT_SECONDS", 60)
    started = []

    async def start(*, files=True, name="test", version="1.7.2", **able):
        editor, agent = Editor(root), TareAgent()
        ends = [await asyncio.open_connection(sock=end) for end in socket.socketpair()]
        serving = asyncio.create_task(run_agent(agent, *reversed(ends[0])))
        editor.agent = connect_to_agent(editor, *reversed(ends[1]), observers=[editor.observe])
        started.append((editor, agent, serving, ends))
        fs = s.FileSystemCapabilities(read_text_file=files, write_text_file=files)
        who = s.Implementation(name=name, version=version)
        editor.about = await editor.agent.initialize(1, s.ClientCapabilities(fs=fs, **able), who)
        return editor

    yield start
    for editor, agent, serving, ends in started:
        await agent.close()
        await editor.agent.close()
        for _, writer in ends:
            writer.close()
        await serving


@pytest.fixture
def model(fake, home):
    fake.configure(home)
    return fake


@pytest.fixture
async def editor(model, connect):
    editor = await connect()
    editor.made = await editor.new()
    return editor


@pytest.fixture
async def zed(model, connect):
    editor = await connect(name="zed", field_meta=ZED)
    await editor.new()
    return editor
