"""A toolbox with a scripted user and editor around it."""

import asyncio
import hashlib
import json

import psutil

from tare.config.checking import checked
from tare.schema.ports import Verdict
from tare.tools.builtin.bash import OwnCommand
from tare.tools.pipeline import run_tool
from tare.tools.tool import CallScope
from tare.tools.toolbox import Toolbox

KEY = "sk-test-0123456789abcdef"


class MemoryBlobs(dict):
    def put(self, data):
        name = hashlib.sha256(data).hexdigest()
        self[name] = data
        return name


class FakeEditor:
    def __init__(self):
        self.buffers = {}
        self.dirty = set()
        self.can_save = True
        self.format = lambda text: text
        self.lint = None

    def open(self, path):
        self.buffers[path] = path.read_bytes().decode("utf-8-sig", "replace")

    def type(self, path, text):
        self.buffers[path] = text
        self.dirty.add(path)

    async def look(self, paths):
        pass

    def is_open(self, path):
        return path in self.buffers

    def open_paths(self):
        return list(self.buffers)

    def unsaved(self, path):
        return self.buffers[path] if path in self.dirty else None

    async def apply(self, path, text):
        self.type(path, text)

    async def save(self, path):
        if self.can_save:
            self.buffers[path] = self.format(self.buffers[path])
            path.write_bytes(self.buffers[path].encode())
            self.dirty.discard(path)
        return self.can_save

    async def diagnostics(self, path):
        return self.lint(path) if self.lint else None


class Bench:
    def __init__(self, root):
        self.root = root
        self.toolbox = Toolbox()
        self.editor = FakeEditor()
        self.blobs = MemoryBlobs()
        self.seen = {}
        self.mode = "ask"
        self.allowed = ()
        self.denied = ()
        self.sandbox = {}
        self.images = True
        self.answer = "once"
        self.reason = None
        self.while_asking = lambda: None
        self.asked = []
        self.streamed = []
        self.steps = []
        self.told = []

    async def approve(self, approval):
        self.asked.append(approval)
        self.while_asking()
        return Verdict(decision=self.answer, reason=self.reason)

    @property
    def scope(self):
        return CallScope(
            root=self.root,
            config=checked(
                {
                    "permissions": {"allow_commands": self.allowed, "deny_commands": self.denied},
                    "sandbox": self.sandbox,
                }
            ),
            editor=self.editor,
            approver=self,
            blobs=self.blobs,
            mode=lambda: self.mode,
            seen=self.seen,
            secrets=frozenset({KEY}),
            key_variables=frozenset({"MINE_KEY"}),
            images=self.images,
            max_characters=4000,
            on_output=self.streamed.append,
            grants=self.toolbox.grants,
            tell=self.told.append,
        )

    def tool(self, name):
        return next(tool for tool in self.toolbox.tools() if tool.spec.name == name)

    async def start(self, only=None):
        self.steps.append(("start", only))

    async def finish(self):
        self.steps.append("finish")

    async def run(self, tool, arguments, scope=None):
        logged = []
        await run_tool(tool, arguments, scope or self.scope, self, logged.append)
        (outcome,) = logged
        return outcome

    async def own_command(self, command):
        return await self.run(OwnCommand(self.toolbox.shell), json.dumps({"command": command}))

    async def call(self, name, **arguments):
        return await self.run(self.tool(name), json.dumps(arguments))

    async def bash(self, command, **arguments):
        return await self.call("bash", command=command, **arguments)

    async def edit(self, path, old, new, **arguments):
        return await self.call("edit", path=path, old_text=old, new_text=new, **arguments)

    def put(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


def running_in(folder):
    """The command lines of the live processes whose working folder this is."""
    found = psutil.process_iter(["cwd", "status", "cmdline"])
    return [
        " ".join(one.info["cmdline"] or ())
        for one in found
        if one.info["cwd"] == str(folder) and one.info["status"] != psutil.STATUS_ZOMBIE
    ]
