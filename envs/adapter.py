"""What our adapters for other packages' games share."""

from typing import Any


class Adapter:
    """An environment of ours. Its `facts` are fields of `envs.lookup.Facts`."""

    facts: dict[str, Any]
