"""What pyproject.toml asks for on machines other than this one."""

import tomllib
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text("utf-8"))["project"]


def allows(name, version, system, machine):
    environment = {"sys_platform": system, "platform_machine": machine}
    return all(
        version in each.specifier
        for each in map(Requirement, PROJECT["dependencies"])
        if each.name == name and (each.marker is None or each.marker.evaluate(environment))
    )


@pytest.mark.parametrize(
    ("system", "machine", "old_litert"),
    [("darwin", "x86_64", True), ("darwin", "arm64", False), ("linux", "x86_64", False)],
)
def test_litert_that_was_built_for_numpy_1_never_gets_numpy_2(system, machine, old_litert):
    assert allows("ai-edge-litert", "1.0.1", system, machine) == old_litert
    assert allows("numpy", "2.0.0", system, machine) != old_litert
