"""Letters in Unicode's other alphabets: raised, lowered, and in mathematical fonts."""

import unicodedata

_RAISED = dict(
    zip(
        "0123456789+−=()abcdefghijklmnoprstuvwxyzABDEGHIJKLMNOPRTUVW⊤",
        "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁼⁽⁾ᵃᵇᶜᵈᵉᶠᵍʰⁱʲᵏˡᵐⁿᵒᵖʳˢᵗᵘᵛʷˣʸᶻᴬᴮᴰᴱᴳᴴᴵᴶᴷᴸᴹᴺᴼᴾᴿᵀᵁⱽᵂᵀ",
        strict=True,
    )
)
_LOWERED = dict(
    zip("0123456789+−=()aehijklmnoprstuvx", "₀₁₂₃₄₅₆₇₈₉₊₋₌₍₎ₐₑₕᵢⱼₖₗₘₙₒₚᵣₛₜᵤᵥₓ", strict=True)
)
# These characters already sit high in the line, so they serve as their own superscripts.
_HIGH = {"∘": "°", "°": "°", "*": "*", "**": "**", "†": "†", "‡": "‡"}

# The number sets are in every font, unlike the rest of their alphabet.
NUMBER_SETS = frozenset("CHNPQRZ")


def raised(text: str) -> str | None:
    if text in _HIGH:
        return _HIGH[text]
    rest = text.lstrip("′")
    if all(character in _RAISED for character in rest):
        return text.removesuffix(rest) + "".join(_RAISED[character] for character in rest)
    return None


def lowered(text: str) -> str | None:
    if all(character in _LOWERED for character in text):
        return "".join(_LOWERED[character] for character in text)
    return None


def in_font(character: str, font: str) -> str:
    """A letter or digit in a mathematical alphabet, or unchanged if the alphabet lacks it."""
    name = unicodedata.name(character, "")
    for word in ("LATIN ", "GREEK ", "LETTER ", "LUNATE "):
        name = name.replace(word, "")
    style = font.upper()
    # Letters that Unicode had before it took in whole alphabets keep their older names.
    older = "BLACK-LETTER" if font == "fraktur" else style
    for candidate in (f"MATHEMATICAL {style} {name}", f"{older} {name}"):
        try:
            return unicodedata.lookup(candidate)
        except KeyError:
            continue
    return character
