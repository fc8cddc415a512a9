"""What each provider and model accepts, as data."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from kimi_tui.core.usage import Prices

EFFORTS = ("low", "high", "max")
EFFORT_ALIASES = {"medium": "high", "xhigh": "max", "minimal": "low", "none": "low"}
TTL_SECONDS = {"5m": 300, "1h": 3600}
KIMI_WINDOW = 1_048_576
DEFAULT_PROVIDER = "evolink"


class Model(Struct, frozen=True):
    name: str
    window: int | None = None
    efforts: tuple[str, ...] = ()
    prices: Prices | None = None
    chooses_ttl: bool = False
    always_reasons: bool = False


class Provider(Struct, frozen=True):
    name: str
    label: str
    base_url: str = ""
    fallback_url: str = ""
    needs_key: bool = False
    key_env: str = ""
    key_command: tuple[str, ...] = ()
    key_page: str = ""
    default_model: str = ""
    models: tuple[Model, ...] = ()
    limit_field: str = "max_tokens"  # every server knows the old name; many ignore the new
    caches: bool = False
    takes_cache_key: bool = False
    takes_named_tool_choice: bool = True
    search: Literal["builtin", "endpoint", ""] = ""
    balance: Literal["credits", "usd", ""] = ""

    @property
    def model_names(self) -> list[str]:
        return [model.name for model in self.models]


def _kimi(name: str, prices: Prices) -> Model:
    return Model(name, KIMI_WINDOW, EFFORTS, prices, chooses_ttl=True, always_reasons=True)


_PRO = _kimi("kimi-k3.1-pro", Prices(2, 0.2, 2, 4, 10))
_HIGHSPEED = _kimi("kimi-k3.1-pro-highspeed", Prices(4, 0.2, 4, 8, 20))
_K3 = _kimi("kimi-k3", Prices(3, 0.3, 3, 6, 15))

_EVOLINK = Provider(
    "evolink",
    "EvoLink",
    "https://direct.evolink.ai/v1",
    "https://api.evolink.ai/v1",
    needs_key=True,
    key_env="EVOLINK_API_KEY",
    key_page="https://evolink.ai/dashboard/keys",
    default_model=_PRO.name,
    models=(_PRO, _HIGHSPEED, replace(_K3, efforts=("max",), chooses_ttl=False)),
    limit_field="max_completion_tokens",
    caches=True,
    search="builtin",
    balance="credits",
)
_MOONSHOT = Provider(
    "moonshot",
    "Moonshot",
    "https://api.moonshot.ai/v1",
    needs_key=True,
    key_env="MOONSHOT_API_KEY",
    key_page="https://platform.moonshot.ai/console/api-keys",
    default_model=_PRO.name,
    models=(_PRO, _HIGHSPEED, _K3),
    limit_field="max_completion_tokens",
    caches=True,
    takes_cache_key=True,
    takes_named_tool_choice=False,
    search="endpoint",
    balance="usd",
)
PROVIDERS = {p.name: p for p in (_EVOLINK, _MOONSHOT, Provider("local", "Local server"))}
DEMO = replace(
    _MOONSHOT,
    name="demo",
    label="Demo",
    base_url="http://demo.invalid/v1",
    needs_key=False,
    key_env="",
    key_page="",
)


def short_name(model: str) -> str:
    return model.removeprefix("kimi-")
