"""The public functions explain themselves, since docs/python.md is made from their docstrings."""

import inspect
import re

import pytest

import sweep

FUNCTIONS = [name for name in sweep.__all__ if name.islower()]  # The others are exceptions.


@pytest.mark.parametrize("name", FUNCTIONS)
def test_each_parameter_and_the_result_are_explained(name):
    function = getattr(sweep, name)
    sections = re.search(r"(?s)\nArgs:\n(.*)\nReturns:\n +\S", inspect.getdoc(function))
    assert sections, "The docstring needs an `Args:` section, and then a `Returns:` section"
    explained = re.findall(r"(?m)^ {4}\**(\w+):\s+\S", sections[1])
    assert explained == list(inspect.signature(function).parameters)
