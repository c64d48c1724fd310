"""Notices when a user's own `envs.py` or `dqn.py` hides one of our packages."""

import importlib.util
from pathlib import Path


class ShadowedPackageError(ImportError):
    pass


def refuse_shadowed_packages() -> None:
    """Look without importing, which would run the user's file."""
    home = Path(__file__).resolve().parents[1]
    for package in ("a2c", "ddpg", "dqn", "envs", "rlcore"):
        spec = importlib.util.find_spec(package)
        if spec and spec.origin and Path(spec.origin).resolve() != home / package / "__init__.py":
            raise ShadowedPackageError(
                f"{spec.origin} shadows extralife's package {package!r}. Rename it, for example "
                f"to my_{package}."
            )
