"""The pages in docs/problems/, and the advice that points to them."""
import re

from helpers import ROOT

PAGES = ROOT / "docs/problems"


def documented_kinds():
    """Those in the first column of the tables of problems and risks."""
    tables = (ROOT / "docs/verdict.md").read_text().split("## Problems")[1]
    return set(re.findall(r"^\| `(\w+)` \|", tables, re.M))


def has_heading(page, kind):
    return f"## {kind}" in page.read_text().splitlines()


def test_every_kind_has_a_page_and_a_heading():
    table = dict(re.findall(r'{ "(\w+)", "([\w-]+)" }',
                            (ROOT / "src/format/text/advice.c").read_text()))
    assert set(table) == documented_kinds()
    index = (PAGES / "README.md").read_text()
    for kind, page in table.items():
        assert has_heading(PAGES / f"{page}.md", kind)
        assert re.search(rf"\({page}.md\).*`{kind}`", index)


def test_the_advice_of_the_text_points_to_the_page_and_that_of_the_json_does_not(start, trace):
    report = trace(start("syscalls.c", "details"), "-c", "process", "--deadline", "1ms",
                   "-f", "summary")
    lines = [line for line in report.output.splitlines() if "Advice:" in line]
    pointers = [re.search(r" See (docs/\S+)#(\w+)$", line).groups() for line in lines]
    assert all(has_heading(ROOT / page, kind) for page, kind in pointers)
    problem = report["verdict"]["problems"][0]
    assert problem["kind"] in [kind for _, kind in pointers]
    assert "docs/" not in problem["advice"]
