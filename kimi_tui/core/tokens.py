"""Estimating a text's tokens before a server has counted them."""


def token_weight(text: str) -> float:
    """Estimated tokens, unrounded so that the pieces of a stream add up."""
    if text.isascii():
        return len(text) / 4
    wide = (len(text.encode(errors="replace")) - len(text)) / 2
    return (len(text) - wide) / 4 + wide * 0.7


def estimate_tokens(text: str) -> int:
    return int(token_weight(text) + 0.99)
