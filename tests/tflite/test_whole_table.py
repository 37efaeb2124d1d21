"""Each listed TFLite operator has a test against LiteRT. By its name, this file runs last."""

import re
from pathlib import Path

import pytest

from flatbuffer_models import CHECKED


def test_every_operator_was_held_against_litert(request):
    folder = Path(__file__).parent
    chosen = {item.path for item in request.session.items}
    if request.config.option.keyword or not chosen >= set(folder.glob("test_*.py")):
        pytest.skip("needs all of the TFLite tests to run before it")
    page = (folder.parents[1] / "docs" / "operators.md").read_text()
    listed = set(re.findall(r"`(\w+)`", page.partition("## TFLite")[2].partition("##")[0]))
    assert listed == CHECKED
