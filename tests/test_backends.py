"""Both back ends implement the protocols. The CUDA one is read as text, so that no CuPy is needed."""

import ast
import inspect
import pkgutil
from importlib import import_module

import numpy as np
import pytest

from spx._kernels import cpu, groups
from spx._kernels.api import Backend
from spx._kernels.groups import Group

from support import ROOT, Place, put, run_python

CUDA = ROOT / "spx" / "_kernels" / "cuda"
GROUPS = {
    group._name: group
    for found in pkgutil.iter_modules(groups.__path__)
    for group in vars(import_module(f"{groups.__name__}.{found.name}")).values()
    if isinstance(group, Group)
}
PROTOCOLS = {"": Backend} | {name: group.__orig_class__.__args__[0] for name, group in GROUPS.items()}


def kernels_of(protocol):
    return {name: kernel for name, kernel in inspect.getmembers(protocol, inspect.isfunction) if name[0] != "_"}


def parameters(function):
    return [(p.name, p.default) for p in inspect.signature(function).parameters.values() if p.name != "self"]


def parameters_in_text(definition):
    names, defaults = [p.arg for p in definition.args.args], list(map(ast.literal_eval, definition.args.defaults))
    return list(zip(names, [inspect.Parameter.empty] * (len(names) - len(defaults)) + defaults, strict=True))


def cuda_kernels(group):
    """The module and the definition of each function that a CUDA package imports from its own files."""
    found = {}
    for node in ast.parse((CUDA / group / "__init__.py").read_text()).body:
        if isinstance(node, ast.ImportFrom) and node.level == 1:
            tree = ast.parse((CUDA / group / f"{node.module.replace('.', '/')}.py").read_text())
            definitions = {part.name: part for part in tree.body if isinstance(part, ast.FunctionDef)}
            found |= {alias.name: (node.module, definitions[alias.name]) for alias in node.names}
    return found


@pytest.mark.parametrize("group", PROTOCOLS)
def test_the_cpu_implements_every_protocol(group):
    offered = GROUPS[group](np.empty(0)) if group else cpu
    for name, kernel in kernels_of(PROTOCOLS[group]).items():
        assert kernel.__doc__, f"{name} has no contract"
        assert parameters(getattr(offered, name)) == parameters(kernel), name


@pytest.mark.parametrize("group", [group for group in PROTOCOLS if (CUDA / group).is_dir()])
def test_cuda_implements_the_protocols_that_it_offers(group):
    expected = {name: parameters(kernel) for name, kernel in kernels_of(PROTOCOLS[group]).items()}
    assert {name: parameters_in_text(text) for name, (_, text) in cuda_kernels(group).items()} == expected


def test_a_kernel_has_one_file_name_on_both_back_ends():
    on_the_cpu = {name: kernel.__module__ for name, kernel in vars(cpu).items() if callable(kernel)}
    assert on_the_cpu == {name: f"{cpu.__name__}.{module}" for name, (module, _) in cuda_kernels("").items()}


def test_groups_are_loaded_on_first_use():
    modules = [f"{cpu.__name__}.{name}" for name in GROUPS]
    run_python(f"import sys, spx\nassert not set({modules}) & set(sys.modules)")


@pytest.mark.device
def test_a_group_that_a_device_lacks_says_so():
    if Place.device == "cpu":
        pytest.skip("needs --device")
    with pytest.raises(TypeError, match=r"spx.plan has no GPU kernel.*to_device\('cpu'\)"):
        GROUPS["plans"](put(np.ones(1)))
