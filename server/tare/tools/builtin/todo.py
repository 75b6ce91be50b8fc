"""The model's checklist. It holds no state: the latest result is the list."""

from typing import Literal

from tare.schema.entries import Outcome
from tare.schema.text import one_line
from tare.tools.arguments import ToolArguments
from tare.tools.tool import CallScope, FreeTool

_ROWS = {"pending": "- [ ] {}", "doing": "- [ ] {} (in progress)", "done": "- [x] {}"}


class Item(ToolArguments):
    text: str
    status: Literal["pending", "doing", "done"]


class TodoArguments(ToolArguments):
    items: list[Item]


class Todo(FreeTool[TodoArguments]):
    name = "todo"
    effect = "plan"
    description = "Set the whole checklist of a long task."
    Arguments = TodoArguments

    def only_reads(self, arguments: TodoArguments) -> bool:
        return True

    async def act(self, arguments: TodoArguments, scope: CallScope) -> Outcome:
        rows = [_ROWS[item.status].format(one_line(item.text, 300)) for item in arguments.items]
        return Outcome(text="\n".join(rows) or "The checklist is empty.")
