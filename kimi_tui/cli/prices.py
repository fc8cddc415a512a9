"""`kimi-tui prices`: each price, with its source and date."""

from kimi_tui.cli.arguments import Args
from kimi_tui.cli.output import print_table
from kimi_tui.cli.wiring import open_workspace
from kimi_tui.core.figures import price


def run(args: Args) -> int:
    workspace = open_workspace(args)
    provider = workspace.provider(workspace.default_provider)
    models = (workspace.model(provider, name) for name in provider.model_names)
    print_table(
        [[m.name, price(m.prices.input), price(m.prices.output)] for m in models if m.prices]
    )
    return 0
