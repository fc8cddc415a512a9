"""Numbers as the interface writes them."""

import time
from typing import NamedTuple

# Any other currency is written with its code.
_CURRENCY_SIGNS = {"USD": "$", "CNY": "¥", "EUR": "€", "GBP": "£", "INR": "₹", "JPY": "JP¥"}
_LEAST_SHOWN = 0.0001


class Money(NamedTuple):
    amount: float
    currency: str = "USD"


_dollar = Money(1)  # as it is shown


def use_currency(code: str, rate: float | None) -> None:
    """Show every sum of dollars in this currency, of which `rate` units make a dollar."""
    global _dollar
    code = code.strip().upper()
    _dollar = Money(rate, code) if rate and code not in ("", "USD") else Money(1)


def tokens(count: float) -> str:
    if count < 1000:
        return str(round(count))
    value, unit = (count / 1e3, "k") if count < 999_500 else (count / 1e6, "M")
    return (f"{value:.1f}".removesuffix(".0") if value < 10 else f"{value:.0f}") + unit


def _as_shown(value: float | Money) -> tuple[float, str]:
    """The amount and its sign. The rate is for dollars, so another currency stays as it is."""
    amount, currency = value if isinstance(value, Money) else Money(value)
    if currency == "USD":
        amount, currency = amount * _dollar.amount, _dollar.currency
    return amount, _CURRENCY_SIGNS.get(currency, f"{currency} ")


def money(value: float | Money) -> str:
    """A bare number is in US dollars."""
    amount, sign = _as_shown(value)
    digits = f"{abs(amount):.4f}" if 0 < abs(amount) < 0.01 else f"{abs(amount):,.2f}"
    return f"-{sign}{digits}" if amount < 0 else sign + digits


def price(dollars: float) -> str:
    """As a price list has it: $2, $0.20, $0.285."""
    amount, sign = _as_shown(dollars)
    whole, _, fraction = f"{amount:,.{4 if amount < 1 else 2}f}".partition(".")
    fraction = fraction.rstrip("0")
    return f"{sign}{whole}.{fraction:0<2}" if fraction else sign + whole


def duration(seconds: float) -> str:
    whole = round(seconds)
    return f"{whole} s" if whole < 60 else f"{whole // 60} min {whole % 60} s"


def countdown(seconds: float) -> str:
    return f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def size(count: int) -> str:
    if count < 1024:
        return f"{count} B"
    return f"{count / 1024:.0f} KB" if count < 1 << 20 else f"{count / (1 << 20):.1f} MB"


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def day_of(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d", time.localtime(timestamp))


def moment(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


def roughly(cost: float) -> str:
    return f"under {money(_LEAST_SHOWN)}" if 0 < cost < _LEAST_SHOWN else f"about {money(cost)}"
