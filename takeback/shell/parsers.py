"""Loads tree-sitter and its grammars."""

from __future__ import annotations

import sys
from _frozen_importlib_external import ExtensionFileLoader, PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from tree_sitter import Parser


def parser_for(grammar: str) -> Parser:
    core = _binding_of("tree_sitter")
    parser: Parser = core.Parser(core.Language(_binding_of(grammar).language()))
    return parser


def _binding_of(name: str) -> Any:
    """Without the package's own `__init__`, whose imports would cost each shell call's hook 17 ms."""
    inner = f"{name}._binding"
    package = None if inner in sys.modules else PathFinder.find_spec(name)
    spec = package and PathFinder.find_spec(inner, package.submodule_search_locations)
    if spec and isinstance(spec.loader, ExtensionFileLoader):
        spec.loader.exec_module(binding := spec.loader.create_module(spec))
        sys.modules[inner] = binding
    return sys.modules.get(inner) or __import__(name)
