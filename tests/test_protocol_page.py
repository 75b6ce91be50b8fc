import re

import pytest

from scripts.protocol import generated
from scripts.protocol.page import page
from scripts.protocol.typescript import typescript


@pytest.mark.parametrize(("path", "text"), generated().items(), ids=["page", "types"])
def test_what_is_generated_from_the_wire_models_is_up_to_date(path, text):
    assert path.read_text(encoding="utf-8") == text, "Run scripts/generate-protocol"


def test_every_link_within_the_page_has_its_heading():
    text = page()
    headings = {name.lower().replace(" ", "-") for name in re.findall(r"^#+ (.+)", text, re.M)}
    links = set(re.findall(r"\]\(#([\w-]+)\)", text))
    assert "inspection" in links
    assert links <= headings


def test_only_a_field_that_the_client_writes_is_optional():
    types = typescript()
    assert "  /** Base64. */\n  images?: string[];" in types
    assert "  switchTo: string | null;" in types
