"""Numbers as the interface writes them."""

import time
from typing import NamedTuple

_CURRENCY_SIGNS = {"USD": "$", "CNY": "¥"}


class Money(NamedTuple):
    amount: float
    currency: str = "USD"


def tokens(count: float) -> str:
    if count < 1000:
        return str(round(count))
    value, unit = (count / 1e3, "k") if count < 999_500 else (count / 1e6, "M")
    return (f"{value:.1f}".removesuffix(".0") if value < 10 else f"{value:.0f}") + unit


def money(value: float | Money) -> str:
    """A bare number is in US dollars."""
    amount, currency = value if isinstance(value, Money) else Money(value)
    digits = f"{abs(amount):.4f}" if 0 < abs(amount) < 0.01 else f"{abs(amount):,.2f}"
    text = _CURRENCY_SIGNS[currency] + digits
    return "-" + text if amount < 0 else text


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


def moment(timestamp: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))
