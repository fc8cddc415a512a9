"""API keys, and what the set-up dialog saved."""

import os
import re
from pathlib import Path

from msgspec import Struct, field

from kimi_tui.config.toml import read_toml
from kimi_tui.core.catalog import Provider
from kimi_tui.core.errors import UsageError, system_reason
from kimi_tui.core.language import phrase
from kimi_tui.core.settings import host_of
from kimi_tui.core.systems import system
from kimi_tui.core.text import keep_secret

KEY_OVERRIDE = "KIMI_TUI_API_KEY"


class Credentials(Struct, omit_defaults=True):
    """What the set-up dialog saved: the chosen provider, the local server and API keys.

    `provider` applies only while the config's own value still equals `config_provider`. A key is
    saved under "provider@host". A key under a provider's name alone is for the address that the
    config gives that provider.
    """

    provider: str = ""
    config_provider: str = ""
    local_url: str = ""
    local_models: tuple[str, ...] = ()
    keys: dict[str, str] = field(default_factory=dict)


class KeySource(Struct, frozen=True):
    name: str
    text: str = ""
    command: tuple[str, ...] = ()
    overrides_saved: bool = True


def load_credentials(path: Path) -> Credentials:
    return read_toml(path, Credentials) if path.exists() else Credentials()


def clean_key(pasted: str, source: str) -> str:
    """A key without the spaces, quotes and "Bearer" that get pasted with it."""
    key = re.sub(r"(?i)^(authorization:\s*)?bearer\s+", "", pasted.strip("\ufeff \t\r\n\"'"))
    if not re.fullmatch(r"[!-~]+", key):
        raise UsageError(
            phrase(
                "The key from {source} is empty or has a space or an unusual character in "
                "it. Copy it again.",
                source=source,
            )
        )
    keep_secret(key)
    return key


def refuse_subscription_key(key: str, provider: Provider) -> None:
    """Raise UsageError if a Kimi Code subscription key would be sent to a built-in service.

    A provider that the user added has no key page, and may take any key.
    """
    if key.startswith("sk-kimi-") and provider.key_page:
        raise UsageError(
            phrase(
                "A key that starts with sk-kimi- belongs to a Kimi Code subscription, "
                "which works only in the programs that Kimi Code lists. It was not sent. "
                "{provider} needs a pay-as-you-go key: get one at {page}, then enter it "
                "with /login or set {variable}.",
                provider=provider.label,
                page=provider.key_page,
                variable=provider.key_env,
            )
        )


def key_name(provider: Provider) -> str:
    return f"{provider.name}@{host_of(provider.base_url)}"


def find_key(
    provider: Provider, saved: Credentials, *, takes_override: bool, at_own_address: bool
) -> KeySource | None:
    """Find where the provider's key comes from, without running any key command."""
    for variable in (KEY_OVERRIDE if takes_override else "", provider.key_env):
        if variable and os.environ.get(variable, "").strip():
            return KeySource(variable, os.environ[variable])
    if provider.key_command:
        return KeySource("api_key_command", command=provider.key_command)
    for name in (key_name(provider), provider.name if at_own_address else ""):
        if name in saved.keys:
            where = phrase("the saved credentials")
            return KeySource(where, saved.keys[name], overrides_saved=False)
    return None


def read_key(source: KeySource) -> str:
    return clean_key(_run(source.command) if source.command else source.text, source.name)


def _run(command: tuple[str, ...]) -> str:
    import subprocess

    try:
        start = system.program_command(command)
        done = subprocess.run(
            start,
            shell=isinstance(start, str),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=60,
        )
    except subprocess.TimeoutExpired:
        reason: object = phrase("no answer in 60 s")
    except (OSError, ValueError) as error:
        reason = system_reason(error) if isinstance(error, OSError) else error
    else:
        if done.returncode == 0:
            # Password managers put the secret on the first line and notes after it.
            return done.stdout.decode(errors="replace").strip().partition("\n")[0]
        reason = phrase("exit status {status}", status=done.returncode)
    raise UsageError(
        phrase(
            "api_key_command ({program}) failed: {reason}. Try it in a shell.",
            program=command[0],
            reason=reason,
        )
    )
