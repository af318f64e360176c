"""Numbers as people write them: thousands marks, decimal commas, currency signs and per cents."""

import pyarrow as pa
import pyarrow.compute as pc

from analytic.inputs import Array
from compare.tables.sheets import to_numpy

UNIT = r"(?:US\$|[$€£¥₩₹%]|EUR|USD|GBP|CHF)"
_RAISED_OR_LOWERED = r"[\p{No}\p{Lm}⁺⁻₊₋]"
_PLAINER = (
    ("[−–]", "-"),
    (rf"^([(+-]?)\s*{UNIT}\s*", r"\1"),
    (rf"\s*{UNIT}\s*([)-]?)$", r"\1"),
    (r"^\((.*)\)$", r"-\1"),
    ("^(.+)-$", r"-\1"),
)


def by_decimal_mark(text: pa.Array) -> dict[str, Array]:
    """The cells as read with a decimal "point" and with a decimal "comma": NaN where that gives no number."""
    # Normalising turns full-width digits into plain ones, but would do the same to the 3 of 10³.
    text = pc.if_else(pc.match_substring_regex(text, _RAISED_OR_LOWERED), None, pc.utf8_normalize(text, "NFKC"))
    for pattern, plain in _PLAINER:
        if pc.any(pc.match_substring_regex(text, pattern)).as_py():  # Looking is far quicker than replacing.
            text = pc.replace_substring_regex(text, pattern, plain)
    return {"point": _parse(text, ".", ","), "comma": _parse(text, ",", ".")}


def _parse(text: pa.Array, decimal: str, thousands: str) -> Array:
    gap = f"[{thousands} '’]"
    in_thousands = rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+"
    in_lakhs = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"
    digits = rf"(?:{in_thousands}|{in_lakhs}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+"
    valid = pc.if_else(pc.match_substring_regex(text, rf"(?i)^[+-]?(?:(?:{digits})(?:e[+-]?\d+)?|inf)$"), text, None)
    plain = pc.replace_substring(pc.replace_substring_regex(valid, gap, ""), decimal, ".")
    return to_numpy(pc.cast(plain, pa.float64()))
