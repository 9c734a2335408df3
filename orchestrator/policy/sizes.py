"""A number of hosts, or a share of them."""

import math
import re
from dataclasses import dataclass
from fractions import Fraction

_SIZE = re.compile(r"(?P<number>[+-]?(?:[0-9]{1,12}(?:\.[0-9]{0,20})?|\.[0-9]{1,20}))\s*(?P<percent>%?)")
_FORMS = "Use a number of hosts such as 10, or a share such as 25% or 0.25."


@dataclass(frozen=True)
class Size:
    text: str
    amount: Fraction
    is_share: bool

    def of(self, total: int) -> int:
        # Rounding down keeps the promise; the floor keeps the run moving: 25% of 3 is 1, not 0.
        return max(1, math.floor(self.amount * total)) if self.is_share else int(self.amount)

    def sum(self, total: int) -> str:
        """The arithmetic, as in `30% of 18 = 5`."""
        return f"{self.text} of {total} = {self.of(total)}" if self.is_share else self.text


EVERY_HOST = Size("100%", Fraction(1), is_share=True)


def parse_size(value: object) -> Size:
    """Raises ValueError with the reason and the way out."""
    match = _SIZE.fullmatch(str(value).strip())
    if not match:
        raise ValueError(f"this is not a size. {_FORMS}")
    number = match["number"]
    amount = Fraction(number)
    if amount <= 0:
        raise ValueError("a size of 0 or less would never let a host start. Use 1 or more, or a share such as 25%.")
    if match["percent"]:
        if amount > 100:
            raise ValueError("a share cannot be more than 100%.")
        return Size(f"{number}%", amount / 100, is_share=True)
    if "." not in number:
        return Size(str(amount), amount, is_share=False)
    if amount == 1:
        raise ValueError("this could mean one host or all of them. Use 1 or 100%.")
    if amount > 1:
        raise ValueError(f"this is neither a whole number of hosts nor a share below 1. {_FORMS}")
    return Size(number, amount, is_share=True)
