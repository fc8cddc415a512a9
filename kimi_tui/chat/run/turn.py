"""A turn: the runs that answer one message side by side, and the clean-up when they end."""

import asyncio

from msgspec.structs import replace

from kimi_tui.chat import history
from kimi_tui.chat.chat import Chat
from kimi_tui.chat.cost.gate import Permit
from kimi_tui.chat.endings import has_reasoning
from kimi_tui.chat.run.events import Frontend
from kimi_tui.chat.run.run import Run, RunResult
from kimi_tui.core.attachments import Prompt
from kimi_tui.core.errors import ApiError, KimiError
from kimi_tui.core.language import phrase
from kimi_tui.core.messages import Node


class Turn:
    """Requests a reply to the node `after`. If it has one already, each run adds a version."""

    def __init__(self, chat: Chat, after: Node, permit: Permit, frontend: Frontend) -> None:
        self.after = after
        self.runs = tuple(Run(chat, after, spec, permit, frontend) for spec in permit.specs)
        self._chat = chat
        self._is_first = not chat.tree.children(after.id)
        self._reader_was_at: str | None = None
        self._lifted: list[tuple[Node, str]] = []

    @classmethod
    def of_prompt(
        cls,
        chat: Chat,
        prompt: Prompt,
        parent: str | None,
        permit: Permit,
        frontend: Frontend,
        *,
        is_edit: bool = False,
    ) -> "Turn":
        """Store a prompt that the gate has cleared, and make the turn that answers it."""
        return cls(chat, chat.submit(prompt, parent, is_edit=is_edit), permit, frontend)

    @property
    def results(self) -> list[RunResult]:
        """The results of the runs that have ended."""
        return [run.result for run in self.runs if run.result]

    def bring_reader(self) -> None:
        """Move the head to where the new version will be. It moves back if no reply comes."""
        self._reader_was_at = self._chat.tree.head
        self._chat.tree.move(self.after.id)

    async def run(self) -> None:
        """Start every run, and wait until all have ended.

        Cancelling this stops every run, and still waits for each to save what it has.
        """
        self._chat.failed_from = None
        self._lift_refusals()
        tasks = [run.start() for run in self.runs]
        try:
            await asyncio.wait(tasks)
        except asyncio.CancelledError:
            for run in self.runs:
                run.stop()
            await asyncio.wait(tasks)
            raise
        finally:
            self._leave_out_refused()
            if not any(run.replies for run in self.runs):
                self._put_back()
        for task in tasks:
            if not (task.cancelled() or isinstance(task.exception(), KimiError)):
                task.result()  # a bug is raised, and not passed off as a failed reply

    def _lift_refusals(self) -> None:
        """Clear the marks that leave this turn's refused messages out, so they are sent again."""
        for node in self._chat.tree.ancestry(self.after.id):
            if node.omitted:
                self._lifted.append((node, node.omitted))
                self._chat.mark(node, "")
            if node.role == "user":
                break

    def _put_back(self) -> None:
        """No reply came, so restore the chat, and remember this as the place for a retry."""
        chat = self._chat
        for node, reason in self._lifted:
            chat.mark(node, node.omitted or reason)
        if chat.tree.head == self.after.id:
            if self._reader_was_at:
                chat.switch_to(chat.tree.nodes[self._reader_was_at])
            chat.failed_from = self.after

    def _leave_out_refused(self) -> None:
        """Mark content that the server refused as omitted, or it would fail every later request.

        The mark is the error's kind.
        """
        refused = {
            run: error.kind
            for run in self.runs
            if run.result and isinstance(error := run.result.error, ApiError) and error.would_recur
        }
        # The prompt is blamed only if it is new and no version got a reply to it.
        blame_prompt = self._is_first and not self._chat.tree.children(self.after.id)
        for run, reason in refused.items():
            if run.replies or blame_prompt:
                self._leave_out(run, reason)

    def _leave_out(self, run: Run, reason: str) -> None:
        """Omit the latest message that removes the refused content but spares other versions."""
        tree = self._chat.tree
        for node in tree.ancestry(run.tip.id):
            has_other_version = any(
                other is not node and not other.omitted for other in tree.children(node.parent)
            )
            if node.role == "user" or (node.role == "assistant" and has_other_version):
                self._chat.mark(node, node.omitted or reason)
                if node.role == "user" and not run.replies:
                    self._leave_out_unanswered(node, reason)
                return

    def _leave_out_unanswered(self, prompt: Node, reason: str) -> None:
        """Also omit the unanswered prompts just before this one, since any may be the cause."""
        tree = self._chat.tree
        for node in tree.ancestry(prompt.parent):
            if node.role != "user" or len(tree.children(node.id)) > 1:
                return
            self._chat.mark(node, node.omitted or reason)


CONTINUE = "Continue exactly where you left off, without repeating anything."
CONTINUE_THINKING = "Go on from where your reasoning stopped, without starting again, and answer."
ANSWER_NOW = "Do not think any further. Answer now, from what you have worked out so far."


def way_to_continue(chat: Chat) -> Node | Prompt:
    """Decide how to continue the last reply.

    Returns the cut answer for `continuing_turn`, or else a prompt to send in the ordinary way.
    """
    path = chat.tree.branch()
    last = next((node for node in reversed(path) if node.role == "assistant"), None)
    if last and last is path[-1] and not last.message.content.strip() and has_reasoning(last):
        return Prompt(CONTINUE_THINKING, resumes="continue")
    if last is None or not last.message.content.strip():
        raise KimiError(phrase("There is no answer or reasoning to continue. /retry asks again."))
    reply = last.reply
    was_cut = reply is not None and reply.was_cut
    is_plain_text = not (last.message.tool_calls or chat.settings.response_format)
    ends_the_request = last is path[-1] and last.id not in history.unsent(
        path, chat.tree.summary_for(path)
    )
    takes_partial = chat.spec.provider.takes_partial
    if takes_partial and was_cut and is_plain_text and ends_the_request and last.parent:
        return last
    return Prompt(CONTINUE, resumes="continue" if was_cut else "")


def continuing_turn(chat: Chat, cut: Node, permit: Permit, frontend: Frontend) -> Turn:
    """A turn that makes another version of the answer: its text so far, and then the rest.

    The answer is then one message on the screen, in an export and in later requests, while each of
    the two requests keeps its own bill.
    """
    assert cut.parent is not None
    permit.specs = [replace(permit.specs[0].after_first_round(), continues=cut)]
    return Turn(chat, chat.tree.nodes[cut.parent], permit, frontend)
