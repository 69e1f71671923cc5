"""Parsers for numbers and monetary amounts, with either decimal mark and with thousands separators.

Each takes stripped, lowercase text. "1,200" and "1.200" are ambiguous alone, so a column's parser is chosen
by the decimal mark that other cells show.
"""

import re
from collections.abc import Callable, Iterable
from functools import cache, partial

CURRENCY_SYMBOL_PATTERN = re.compile("[$€£¥₹₱]")
AMBIGUOUS_NUMBER_PATTERN = re.compile(r"\D{0,4}?(?<![.,])[1-9]\d{0,2}(?P<mark>[.,])\d{3}[^\d%.,]{0,4}")
"""Matches a number whose one mark may separate thousands or decimals, with any sign and currency symbol."""

_OTHER_MARK = {".": ",", ",": "."}
_NUMBER_PATTERN = re.compile(r"[+-]?((\d+\.?\d*|\.\d+)(e[+-]?\d+)?|inf)", re.ASCII)
_GROUPED_NUMBER_PATTERN = re.compile(
    r"[+-]?\d{1,3}(?:"
    r"(?P<space>[ '])\d{3}(?:(?P=space)\d{3})*(?:[.,]\d+)?"  # 1 234,5
    r"|(?P<mark>[.,])(?:\d{2,3}(?P=mark))*\d{3}(?:(?!(?P=mark))[.,]\d+)?"  # 1,234.5, 1.234.567 or 12,34,567
    r")"
)
# Numbers in which {mark} can only be the decimal mark, or {other} only a thousands separator.
_DECIMAL_MARK_REGEX = (
    r"-?(?:[\d{other}]*{mark}(?:\d\d?|\d{{4,}})"  # 12.5 or 1.2345
    r"|(?:0|\d{{4,}}|\d+{other}[\d{other}]+){mark}\d+"  # 0.125, 1234.125 or 1,234.125
    r"|\d{{1,3}}(?:{other}\d{{3}}){{2,}})"  # 1,234,567
)
_DECIMAL_MARK_PATTERNS = {
    mark: re.compile(_DECIMAL_MARK_REGEX.format(mark=rf"\{mark}", other=rf"\{other}"))
    for mark, other in _OTHER_MARK.items()
}


def parse_number(text: str, decimal_mark: str | None = None) -> float | None:
    """Parse a number, or return None. Without a `decimal_mark`, a single point or comma is one."""
    if grouped := _GROUPED_NUMBER_PATTERN.fullmatch(text):
        separator = grouped["space"] or grouped["mark"]
        has_single_mark = not grouped["space"] and text.count(".") + text.count(",") == 1
        is_thousands = decimal_mark not in (None, separator) and AMBIGUOUS_NUMBER_PATTERN.fullmatch(text)
        if is_thousands or not has_single_mark:
            text = text.replace(separator, "")
    text = text.replace(",", ".")
    return float(text) if _NUMBER_PATTERN.fullmatch(text) else None


def parse_amount(text: str, decimal_mark: str | None, allows_percentages: bool) -> float | None:
    """Parse a number that may have a currency symbol. With `allows_percentages`, "2%" is 0.02."""
    if allows_percentages and text.endswith("%"):
        percentage = parse_number(text.removesuffix("%").strip())
        return None if percentage is None else percentage / 100
    text = CURRENCY_SYMBOL_PATTERN.sub("", text).strip()
    return 0.0 if text == "-" else parse_number(text, decimal_mark)  # accounting formats write 0 as "$ -"


@cache
def get_number_parser(decimal_mark: str | None) -> Callable[[str], float | None]:
    """Get one object for each `decimal_mark`, so that it can be the key of a cache of parsed cells."""
    return partial(parse_number, decimal_mark=decimal_mark)


def infer_decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark that most of the unambiguous `texts` show, or None if none shows one."""
    numbers = [CURRENCY_SYMBOL_PATTERN.sub("", text).strip() for text in texts]
    counts = {
        mark: sum(1 for _ in filter(pattern.fullmatch, numbers))
        for mark, pattern in _DECIMAL_MARK_PATTERNS.items()
    }
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None
