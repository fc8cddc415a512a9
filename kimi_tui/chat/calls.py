"""Answering one round's tool calls: approved one by one, run side by side, stored in order."""

import asyncio
import time

from kimi_tui.chat.conversation import Chat
from kimi_tui.chat.events import CallChanged, Frontend
from kimi_tui.chat.history import whole_calls
from kimi_tui.chat.request import Setup
from kimi_tui.core.errors import KimiError
from kimi_tui.core.messages import Message, Node, ToolCall, new_id
from kimi_tui.core.schema import value_fault
from kimi_tui.core.text import repair
from kimi_tui.tools.search import SEARCH_NAMES
from kimi_tui.tools.tool import Result, failure


class Calls:
    def __init__(self, chat: Chat, setup: Setup, frontend: Frontend, node: Node) -> None:
        self._chat = chat
        self._setup = setup
        self._frontend = frontend
        self._node = node
        self._asking = asyncio.Lock()
        self._results: dict[int, Result] = {}

    async def answer(self) -> None:
        """Every call gets exactly one result, even if this is cancelled."""
        calls = whole_calls(self._node)
        tasks = [asyncio.create_task(self._answer(index, call)) for index, call in calls]
        stored = 0
        try:
            for task, (index, call) in zip(tasks, calls, strict=True):
                await task
                self._store(index, call)
                stored += 1
        finally:
            for task in tasks:
                task.cancel()
            for index, call in calls[stored:]:
                self._store(index, call)
            await asyncio.gather(*tasks, return_exceptions=True)

    def _store(self, index: int, call: ToolCall) -> None:
        result = self._results.get(index) or failure("the user stopped this call.")
        message = Message("tool", repair(result.text), None, (), call.id, call.function.name)
        node = Node(new_id(), self._chat.tree.head, time.time(), message, tool_failed=result.failed)
        self._chat.write(node, sync=True)

    async def _answer(self, index: int, call: ToolCall) -> None:
        try:
            result = await self._result(index, call)
        except KimiError as error:
            result = failure(str(error))
        self._results[index] = result
        self._frontend.emit(CallChanged(self._node, index, "failed" if result.failed else "done"))

    async def _result(self, index: int, call: ToolCall) -> Result:
        name = call.function.name
        if self._setup.server_searches and name in SEARCH_NAMES:
            return Result(call.function.arguments)  # the service searches when it gets them back
        tool = next((tool for tool in self._setup.tools if tool.name == name), None)
        if tool is None:
            return failure(f"unknown tool {name}.")
        arguments = call.parsed_arguments()
        if arguments is None:
            return failure("the arguments are not a valid JSON object.")
        async with self._asking:
            if fault := await asyncio.to_thread(value_fault, arguments, tool.parameters):
                return failure(f"the arguments do not match the tool's schema {fault}")
            if not tool.trusted and name not in self._chat.approved:
                self._frontend.emit(CallChanged(self._node, index, "asking"))
                decision = await self._frontend.approve(call, tool.origin)
                if decision.verdict == "deny":
                    return failure(f"the user denied this call. {decision.reason}".strip())
                if decision.verdict == "session":
                    self._chat.approved.add(name)
        self._frontend.emit(CallChanged(self._node, index, "running"))
        return await tool.run(arguments)
