"""Completion in the prompt."""

import asyncio
import re

from tare.service.app import App
from tare.service.commands import COMMANDS
from tare.service.wire.chat import Complete, Completion, Completions
from tare.workspace.completion import complete_path


async def complete(app: App, params: Complete) -> Completions:
    text, root = params.text, app.bench.root
    if re.fullmatch(r"/[\w-]*", text):
        items = (
            Completion(text=f"/{it.name}", detail=f"{it.usage}  {it.doc}".strip())
            for it in COMMANDS.values()
            if it.name.startswith(text[1:])
        )
        return Completions(replaces=text, items=tuple(items))
    if mention := re.search(r'(?<!\S)@(?:"([^"\n]*)|(\S*))$', text):
        paths = await asyncio.to_thread(complete_path, root, mention[1] or mention[2] or "")
        quoted = (f'@"{path}"' if " " in path else f"@{path}" for path in paths)
        return Completions(replaces=mention[0], items=tuple(Completion(text=it) for it in quoted))
    typed = re.fullmatch(r"/([\w-]+) +([^\n]*)", text)
    if typed and typed[1] in COMMANDS:
        words = await asyncio.to_thread(COMMANDS[typed[1]].complete, app, typed[2])
        return Completions(replaces=typed[2], items=tuple(Completion(text=it) for it in words))
    return Completions(replaces="", items=())
