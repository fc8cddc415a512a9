"""What the program has to work with: config, providers, sessions and tools."""

import ipaddress
import os
import re
from collections.abc import Callable
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from kimi_tui.api.pool import ProviderPool
from kimi_tui.chat.accounts import Accounts
from kimi_tui.config.credentials import (
    KEY_OVERRIDE,
    KeySource,
    clean_key,
    find_key,
    load_credentials,
)
from kimi_tui.config.file import Config, load_config
from kimi_tui.config.listings import Listings
from kimi_tui.config.paths import Paths
from kimi_tui.config.picks import Picks
from kimi_tui.config.price_book import PriceBook
from kimi_tui.config.providers import configured_model, configured_providers
from kimi_tui.config.toml import write_toml
from kimi_tui.core.catalog import DEFAULT_PROVIDER, DEMO, Model, Provider, at_address
from kimi_tui.core.errors import ApiError, MissingKey, UsageError
from kimi_tui.core.figures import Money
from kimi_tui.core.settings import one_of
from kimi_tui.core.text import keep_secret, one_line
from kimi_tui.core.usage import Charge
from kimi_tui.store.intake import LedgeredLibrary
from kimi_tui.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from kimi_tui.api.client import Client

LISTING_WAIT = 5  # seconds that a send waits to learn its model's window
_SECRET_HEADER = re.compile("(?i)auth|key|token|secret|cookie")


class Workspace:
    """`on_charge` is told of each request that was billed, or may have been, in any chat."""

    def __init__(self, config_file: str | None = None, *, demo: bool = False) -> None:
        self.demo = demo
        self.config_file = config_file
        self.paths = Paths.find(config_file, demo=demo)
        self.config = load_config(self.paths)
        self.library = LedgeredLibrary(self.paths.data)
        state_file = self.paths.data / "state.toml"
        self.picks = Picks(state_file)
        self.price_book = PriceBook(self.paths.data)
        self.accounts = Accounts(self.library, self.config.budget, state_file)
        self.launch_provider = ""
        self.on_charge: Callable[[Charge], None] = lambda _: None
        self._listings = Listings(self.paths.data / "models.json")
        self._saved = load_credentials(self.paths.credentials)
        self._launch_url = ""
        self._pool = ProviderPool(self.config, demo=demo)
        self._read_providers()
        variables = {KEY_OVERRIDE, *(provider.key_env for provider in self.providers.values())}
        for key in (*(os.environ.get(name, "") for name in variables), *self._saved.keys.values()):
            keep_secret(key)
        for provider in self.providers.values():
            for name, value in provider.headers:
                if _SECRET_HEADER.search(name):
                    keep_secret(value)
        # The demo promises no network, and its script calls no tool of the user's.
        self.toolbox = Toolbox(
            Config() if demo else self.config, variables, self.paths.config_file.parent
        )

    def _read_providers(self) -> None:
        self.providers = configured_providers(self.config, self._saved)
        self._default = DEFAULT_PROVIDER
        if self.config.provider:
            try:
                self._default = one_of(self.config.provider, self.providers)
            except UsageError as error:
                raise UsageError(f"{self.paths.config_file}: provider: {error}") from None

    @property
    def config_provider(self) -> str:
        """The provider that the config's `model` is meant for."""
        return DEMO.name if self.demo else self._default

    @property
    def default_provider(self) -> str:
        saved = self._saved
        current = saved.provider in self.providers and saved.config_provider == self.config.provider
        return saved.provider if current and not self.demo else self.config_provider

    def launch(self, provider: str, base_url: str) -> None:
        """Tie the key and address overrides to the provider that the program starts with."""
        self.launch_provider, self._launch_url = provider, base_url

    def provider(self, name: str) -> Provider:
        """One that is no longer configured has no address, so nothing goes elsewhere by mistake."""
        if self.demo:
            return DEMO
        provider = self.providers.get(name) or Provider(name, name)
        if name == self.launch_provider and self._launch_url:
            return at_address(provider, self._launch_url)
        return provider

    def model(self, provider: Provider, name: str) -> Model:
        window = self._listings.windows(provider.base_url).get(name, 0)
        return configured_model(provider, name, self.config, window, self.price_book)

    def key_source(self, provider: Provider) -> KeySource | None:
        if self.demo:
            return None
        return find_key(provider, self._saved, at_launch=provider.name == self.launch_provider)

    def check(self, provider: Provider) -> None:
        """Raises unless the provider has an address, and a key if it needs one."""
        if not provider.base_url:
            raise MissingKey(
                f"The provider {provider.name} has no address: give --base-url, "
                f"add [providers.{provider.name}] to the config, or use /provider in the chat."
            )
        if provider.needs_key and not self.key_source(provider):
            raise MissingKey(
                f"No API key for {provider.label}: set {provider.key_env}, "
                "or run kimi-tui to enter one, or try --demo."
            )

    def exposure(self, provider: Provider) -> str:
        """A warning, if a key would cross the network unencrypted."""
        for url in map(urlsplit, (provider.base_url, provider.fallback_url)):
            if url.scheme == "http" and not _loopback(url.hostname) and self.key_source(provider):
                return f"The API key would go to {url.hostname} over plain http, unencrypted."
        return ""

    async def client(self, provider: Provider) -> "Client":
        self.check(provider)
        return await self._pool.client(provider, self.key_source(provider))

    async def list_models(self, provider: Provider) -> list[str]:
        return list(await self._ask_for_models(provider, 30))

    async def _ask_for_models(self, provider: Provider, timeout: float) -> dict[str, int]:
        windows = await (await self.client(provider)).models(timeout)
        self._listings.remember(provider.base_url, windows)
        return windows

    async def learn_model(self, provider: Provider, name: str) -> str:
        """The model's name, which if none is given is that of the server's only model.

        The server is asked, once a day at most, and only if the name or the window is unknown.
        """
        if not name:
            return await self._sole_model(provider)
        if configured_model(provider, name, self.config).window:
            return name
        if not self._listings.is_fresh(provider.base_url):
            try:
                await self._ask_for_models(provider, LISTING_WAIT)
            except ApiError as error:
                # The send can do without. A server that has no list is not asked again today.
                if error.kind not in ("connection", "temporary", "key"):
                    self._listings.remember(provider.base_url, {})
        return name

    async def _sole_model(self, provider: Provider) -> str:
        names = list(self._listings.windows(provider.base_url))
        unchosen = f"No model is chosen for {provider.label}: use --model or /model."
        if len(names) != 1 or not self._listings.is_fresh(provider.base_url):
            try:
                names = await self.list_models(provider)
            except ApiError as error:
                raise UsageError(f"{unchosen} Its list could not be had: {error}") from None
        if len(names) != 1:
            raise UsageError(f"{unchosen} It has {one_line(', '.join(names)) or 'none'}.")
        return names[0]

    def forget_models(self, provider: Provider) -> None:
        """The server may have been started with another model, so the next send asks again."""
        self._listings.forget(provider.base_url)

    async def balance(self, provider: Provider) -> Money:
        return await (await self.client(provider)).balance()

    def save_login(
        self, name: str, key: str = "", url: str = "", models: tuple[str, ...] = ()
    ) -> None:
        """Make a provider the default, with its key or with a local server's address."""
        saved = load_credentials(self.paths.credentials)
        saved.provider, saved.config_provider = name, self.config.provider
        if key:
            saved.keys[name] = clean_key(key, "the set-up dialog")
        if url:
            saved.local_url, saved.local_models = url, models
        write_toml(self.paths.credentials, saved)
        self._saved = saved
        self._read_providers()

    async def close(self) -> None:
        await self.toolbox.close()
        await self._pool.close()
        await self.accounts.close()


def _loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
