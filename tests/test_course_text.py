"""The lessons and the manual point at things that exist, and lessons are saved fit to read."""

import json
import re

import pytest

from joinlab.course import ROOT

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def cells(path, kind):
    return [cell for cell in json.loads(path.read_bytes())["cells"] if cell["cell_type"] == kind]


def prose(path):
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    return "\n".join("".join(cell["source"]) for cell in cells(path, "markdown"))


@pytest.mark.parametrize("path", [*NOTEBOOKS, *PAGES], ids=lambda path: path.name)
def test_links_and_pictures_lead_somewhere(path):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose(path))
    assert [target for target in targets if not (path.parent / target).exists()] == []


def test_every_test_that_the_claims_page_names_exists():
    named = set(re.findall(r"`(test_\w+)`", prose(ROOT / "docs/claims.md")))
    code = "".join(path.read_text(encoding="utf-8") for path in ROOT.glob("tests/claims/*.py"))
    assert named and named <= set(re.findall(r"def (test_\w+)", code))


@pytest.mark.parametrize("path", NOTEBOOKS[1:], ids=lambda path: path.name)
def test_a_lesson_is_saved_from_one_clean_run_and_its_outcomes_assert(path):
    code = cells(path, "code")
    assert [cell["execution_count"] for cell in code] == list(range(1, len(code) + 1))
    outputs = [output for cell in code for output in cell["outputs"]]
    assert not [o for o in outputs if o["output_type"] == "error" or o.get("name") == "stderr"]
    outcomes = [cell for cell in code if "nbval-check-output" in cell["metadata"].get("tags", ())]
    assert outcomes and all("assert " in "".join(cell["source"]) for cell in outcomes)
