"""What the program has to work with: config, providers, sessions and tools."""

import ipaddress
import os
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec.structs import replace

from kimi_tui.api.pool import ProviderPool
from kimi_tui.config.credentials import (
    KEY_OVERRIDE,
    KeySource,
    clean_key,
    find_key,
    load_credentials,
)
from kimi_tui.config.file import Config, load_config
from kimi_tui.config.paths import Paths
from kimi_tui.config.picks import Picks
from kimi_tui.config.providers import configured_model, configured_providers
from kimi_tui.config.toml import write_toml
from kimi_tui.core.catalog import DEFAULT_PROVIDER, DEMO, Model, Provider
from kimi_tui.core.errors import MissingKey, UsageError
from kimi_tui.core.settings import one_of
from kimi_tui.core.text import keep_secret
from kimi_tui.store.library import Library
from kimi_tui.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from kimi_tui.api.client import Client


class Workspace:
    def __init__(self, config_file: str | None = None, *, demo: bool = False) -> None:
        self.demo = demo
        self.config_file = config_file
        self.paths = Paths.find(config_file, demo=demo)
        self.config = load_config(self.paths)
        self.library = Library(self.paths.data)
        self.picks = Picks(self.paths.data / "state.toml")
        self.launch_provider = ""
        self._saved = load_credentials(self.paths.credentials)
        self._launch_url = ""
        self._pool = ProviderPool(self.config, demo=demo)
        self._read_providers()
        variables = {KEY_OVERRIDE, *(provider.key_env for provider in self.providers.values())}
        for key in (*(os.environ.get(name, "") for name in variables), *self._saved.keys.values()):
            keep_secret(key)
        # The demo promises no network, and its script calls no tool of the user's.
        self.toolbox = Toolbox(Config() if demo else self.config, variables)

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
            return replace(provider, base_url=self._launch_url, fallback_url="")
        return provider

    def model(self, provider: Provider, name: str) -> Model:
        return configured_model(provider, name, self.config)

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
        return await (await self.client(provider)).models()

    async def balance(self, provider: Provider) -> float:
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


def _loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False
