"""Decoding methods by name: the built-in ones, and plug-ins from the entry point group `rewp.decoders`.

`protocol` says what a method must provide. `paper` is one built-in method, and the default is in `matched_filter`.
Both score with `linear`. `pipeline` makes a method of any scikit-learn classifier.
"""

from typing import TYPE_CHECKING

from ...common.registry import Registry

if TYPE_CHECKING:
    from .protocol import Method

DEFAULT_METHOD = "default"
BUILT_IN = {
    DEFAULT_METHOD: "rewp.decoders.matched_filter.method:METHOD",
    "paper": "rewp.decoders.methods.paper:METHOD",
}
METHODS = Registry[object]("decoding method", "rewp.decoders", BUILT_IN)


def find_method(name: str) -> "Method":
    """The method with this name. A plug-in is a `Method`, a scikit-learn classifier, or a function that makes one."""
    from .protocol import Method

    found = METHODS[name]
    if isinstance(found, Method):
        return found() if isinstance(found, type) else found

    from .pipeline import PipelineMethod

    return PipelineMethod(name, found)
