"""Finishing running replies after their window has closed, when nobody can answer questions."""

import asyncio

from kimi_tui.app.controller import ChatController
from kimi_tui.store.records import Left

_POLL_SECONDS = 0.05


async def finish(controller: ChatController) -> None:
    """Returns when the chat's work has ended, or can go no further without an answer."""
    controller.warming.turn_off()
    controller.attaching.stop()
    controller.beacon.show_unattended()
    left = Left("unread")
    while controller.jobs.busy:
        if controller.questions.first and not _is_working(controller):
            left = _put_question_aside(controller)
            await controller.jobs.stop_and_wait()
        await asyncio.sleep(_POLL_SECONDS)
    controller.chat.note_left(left)


def _is_working(controller: ChatController) -> bool:
    """Whether a request or a tool is still running, which a waiting question must not cut off."""
    requests = controller.accounts.in_flight.values()
    return any(
        entry.billed and entry.session == controller.chat.session.id for entry in requests
    ) or any("running" in progress.calls.values() for progress in controller.jobs.progress)


def _put_question_aside(controller: ChatController) -> Left:
    jobs = controller.jobs
    with_open_calls = [run for run in jobs.runs if run.leave_calls_open()]
    if run := next(iter(with_open_calls or jobs.runs), None):
        controller.chat.move_to(run.tip)
        return Left("calls" if with_open_calls else "request")
    if prompt := next(
        (job.prompt for job in jobs.active if not (job.replacing or job.resumes)), None
    ):
        return Left("message", len(prompt.text), len(prompt.uploads))
    return Left("unread")  # the question was not about a turn, or its text is back in the draft
