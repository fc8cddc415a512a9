"""Reading files for a message, and merging them with its chips and with what was already sent.

All of this blocks, so it runs off the event loop.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from msgspec.structs import replace

from kimi_tui.app.draft import with_uploads
from kimi_tui.attach import paths
from kimi_tui.attach.bundles import holds_differences
from kimi_tui.attach.exclusions import excluding, split_exclusions
from kimi_tui.core.attachments import Attachment, Prompt, Upload
from kimi_tui.core.errors import KimiError
from kimi_tui.project.reader import NamedBy

if TYPE_CHECKING:
    from kimi_tui.attach.tracking.changes import ChangeTracker


def only_new(
    tracker: "ChangeTracker",
    sent: list[Attachment],
    prompt: Prompt,
    uploads: Sequence[Upload],
    leading: Sequence[Upload] = (),
) -> tuple[Prompt, list[str]]:
    """Add to the prompt only those parts of the uploads that the model does not have yet.

    Also returns the names of the uploads that the model already has unchanged. The `leading`
    uploads, which are a role's, come first and keep their bytes. This blocks.
    """
    from kimi_tui.attach.tracking.repeats import without_repeats

    changes = tracker.only_differences(sent, uploads)
    sources = {upload.attachment.source for upload in uploads} - {""}
    # A folder that is attached again with other exclusions takes the place of its earlier chip.
    named = set(map(named_in, sources))
    others = tuple(u for u in prompt.uploads if named_in(u.attachment.source) not in named)
    together = with_uploads(Prompt(prompt.text, others), changes.uploads).uploads
    again = [u for u in prompt.uploads if u.attachment.source in sources]
    first = [u for u in leading if u in together or (u in again and _is_current(u, uploads))]
    ordered = (*first, *(upload for upload in together if upload not in first))
    return replace(prompt, uploads=without_repeats(ordered, first)), changes.unchanged


def named_in(source: str) -> str:
    return split_exclusions(source)[0]


def _is_current(old: Upload, fresh: Sequence[Upload]) -> bool:
    """Whether rereading the upload's source found as many files. Texts are compared later."""
    was = old.attachment
    return any((u.attachment.source, u.attachment.files) == (was.source, was.files) for u in fresh)


def read_each(
    words: Iterable[str], named_by: NamedBy, chips: Iterable[Upload] = ()
) -> tuple[dict[str, tuple[Upload, ...]], dict[str, KimiError]]:
    """The uploads of each word that can be read, and the error of each that cannot.

    What was excluded from a folder among the `chips` stays out.
    """
    excluded = dict(split_exclusions(chip.attachment.source) for chip in chips)
    uploads, errors = {}, {}
    for word in words:
        try:
            patterns = excluded.get(paths.source_of(word), ()) if excluded else ()
            uploads[word] = paths.attach(excluding(word, patterns), named_by)
        except KimiError as error:
            errors[word] = error
    return uploads, errors


def rebased(tracker: "ChangeTracker", sent: list[Attachment], prompt: Prompt) -> Prompt:
    """Recompute the prompt's diffs against `sent`. A file the model no longer has goes whole."""
    differences = [upload for upload in prompt.uploads if holds_differences(upload)]
    whole = [upload for upload in prompt.uploads if upload not in differences]
    sources = {upload.attachment.source for upload in differences}
    held = sources & {attachment.source for attachment in sent}
    fresh = [u for u in tracker.check(sent).uploads if u.attachment.source in held] if held else []
    others = [u for u in whole if u.attachment.source not in sources]
    others += (u for source in sorted(sources - held) for u in paths.attach(source, NamedBy.CHANGE))
    return replace(prompt, uploads=(*fresh, *tracker.only_differences(sent, others, fresh).uploads))
