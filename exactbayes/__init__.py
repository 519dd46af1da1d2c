"""Exact Bayesian inference.

>>> from exactbayes import Bernoulli, Uniform
>>> Uniform(0, 1).update(Bernoulli, [0])
Beta(1, 2)

The names of `exactbayes.api` are loaded on first use, so that the command can start without sympy.
"""

import sys
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from exactbayes.version import VERSION

__version__ = VERSION

if TYPE_CHECKING:
    from exactbayes.api import *  # noqa: F403
    from exactbayes.api.distributions.named import F as F
    from exactbayes.api.modelling.functions import det as det
    from exactbayes.api.modelling.functions import identity as identity
    from exactbayes.api.modelling.functions import inverse as inverse
    from exactbayes.api.modelling.functions import ones as ones
    from exactbayes.api.modelling.functions import trace as trace
    from exactbayes.api.modelling.functions import transpose as transpose
    from exactbayes.api.modelling.functions import zeros as zeros
    from exactbayes.api.modelling.question_functions import limit as limit
else:

    def __getattr__(name: str) -> Any:
        if name.isidentifier() and not name.startswith("_") and find_spec(f"{__name__}.{name}"):
            return import_module(f"{__name__}.{name}")
        if name == "__all__" or not name.startswith("_"):
            api = import_module("exactbayes.api")
            if name == "__all__" or name in (*api.__all__, *api.BY_NAME):
                return getattr(api, name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__getattr__("__all__"), *import_module("exactbayes.api").BY_NAME, "limits"]


def load_ipython_extension(shell: Any) -> None:
    """Give IPython the `%%bayes` cell."""
    import_module("exactbayes.api.notebook").register(shell)


if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
