"""`kimi-tui prices`: each price, with its source and date."""

import asyncio
from collections import defaultdict

import msgspec

from kimi_tui.billing.prices import SEARCH
from kimi_tui.chat import pricing
from kimi_tui.chat.workspace import Workspace
from kimi_tui.cli.arguments import Args
from kimi_tui.cli.output import print_json, print_table, warn
from kimi_tui.cli.wiring import open_workspace, take_environment
from kimi_tui.core.catalog import Provider, short_name
from kimi_tui.core.errors import KimiError
from kimi_tui.core.formats import price
from kimi_tui.core.text import one_line, safe

_COLUMNS = {
    "input": "Input",
    "cached": "Cached",
    "write_5m": "Write",
    "write_1h": "Write 1h",
    "output": "Output",
}
_DERIVED = "A derived price is not published: it keeps its usual proportion to the input."


def run(args: Args) -> int:
    workspace = open_workspace(args)
    take_environment(workspace.providers, workspace.providers.default, args)
    providers = _in_use(workspace)
    went_well = _update(workspace, providers) if args.get("update") else True
    lists = {
        p.label: pricing.prices_at(workspace.providers, p, _named(workspace, p)) for p in providers
    }
    if args.get("json"):
        print_json(msgspec.to_builtins([one for prices in lists.values() for one in prices]))
    else:
        _print(lists)
    return 0 if went_well else 1


def _in_use(workspace: Workspace) -> list[Provider]:
    """The default provider, and then any other that has a key or a table in the config."""
    others = [
        name
        for name, provider in workspace.providers.configured.items()
        if name in workspace.config.providers or workspace.providers.key_source(provider)
    ]
    names = [workspace.providers.default, *([] if workspace.demo else others)]
    return [workspace.providers.get(name) for name in dict.fromkeys(names)]


def _named(workspace: Workspace, provider: Provider) -> list[str]:
    """The config's models that no provider lists are taken to be the default provider's."""
    if provider.name != workspace.providers.default:
        return []
    listed = {
        name for other in workspace.providers.configured.values() for name in other.model_names
    }
    names = (workspace.config.model, *workspace.config.models)
    return [name for name in names if name and name not in listed]


def _update(workspace: Workspace, providers: list[Provider]) -> bool:
    publishers = [provider for provider in providers if provider.prices_url]
    if not publishers:
        raise KimiError(
            "There is nothing to fetch: only EvoLink publishes its prices, and it is not in use "
            'at its own address. Set prices under [models."NAME"] in the config.'
        )
    workspace.providers.price_book.claim_fetch()  # so that the chat does not ask again today
    went_well = True
    for provider in publishers:
        result = asyncio.run(
            pricing.update(workspace.providers, provider, _named(workspace, provider))
        )
        if result.unlisted:
            warn(f"{provider.label} publishes no prices for {', '.join(sorted(result.unlisted))}.")
        by_reason = defaultdict(list)
        for name, reason in sorted(result.faults.items()):
            by_reason[reason.rstrip(".")].append(name)
        for reason, names in by_reason.items():
            warn(f"The prices of {', '.join(names)} stay as they were: {reason}.")
            went_well = False
    return went_well


def _print(lists: dict[str, list[pricing.Price]]) -> None:
    lists = {label: prices for label, prices in lists.items() if prices}
    if not lists:
        print('No price is known. Set yours under [models."NAME"] in the config.')
    for number, (label, prices) in enumerate(lists.items()):
        if number:
            print()
        print(safe(f"{label}, per million tokens"))
        print_table([["Model", *_COLUMNS.values(), "Source"], *_rows(prices)], range(1, 6))
        for fee in (one for one in prices if one.item == SEARCH):
            print(f"A web search costs {price(fee.usd)} ({fee.source} {fee.date}).")
    if any(one.source == "derived" for prices in lists.values() for one in prices):
        print(f"\n{_DERIVED}")


def _rows(prices: list[pricing.Price]) -> list[list[str]]:
    """A model has a row for each of its sources."""
    cells: dict[tuple[str, str], dict[str, str]] = defaultdict(dict)
    for one in prices:
        if one.item != SEARCH:
            cells[one.model, f"{one.source} {one.date}"][one.item] = price(one.usd)
    rows, above = [], ""
    for (model, source), row in cells.items():
        name = "" if model == above else one_line(short_name(model), 40)
        rows.append([name, *(row.get(item, "") for item in _COLUMNS), source])
        above = model
    return rows
