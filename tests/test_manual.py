"""The manual's examples run, its reference is current, and its links lead somewhere."""

import re
import runpy

import pytest


def prose_of(page):
    return re.sub(r"^```.*?^```$", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def anchors_of(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_and_the_tutorial_run_as_they_stand(checkout, python):
    done = python(checkout / "scripts/run_examples.py")
    assert done.returncode == 0, done.stderr
    assert "README.md, " in done.stdout
    assert "tutorial.md, " in done.stdout


@pytest.mark.parametrize(
    ("page", "complaint"),
    [
        ("```sh\ncat absent.txt\n```\n", "ended with status 1"),
        ("```python\nabsent\n```\n", "NameError"),
        ("```sh\necho king\n```\n\n```text\nqueen\n```\n", "but its example printed"),
    ],
)
def test_a_broken_example_is_noticed(checkout, python, write, page, complaint):
    done = python(checkout / "scripts/run_examples.py", write(page, "page.md"))
    assert done.returncode == 1
    assert complaint in done.stderr


def test_the_reference_is_current(checkout):
    script = runpy.run_path(str(checkout / "scripts/update_reference.py"))
    for path, page in script["updated_pages"]().items():
        assert path.read_text() == page, "Run scripts/update_reference.py"


def test_every_link_and_anchor_resolves(checkout):
    broken = []
    for page in [*checkout.glob("*.md"), *checkout.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page)):
            target = page.parent / path if path else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append(f"{page.name}: {path}#{anchor}")
    assert not broken


def test_the_readme_lists_every_page(checkout):
    listed = set(re.findall(r"\]\(docs/(\w+\.md)\)", prose_of(checkout / "README.md")))
    assert listed == {page.name for page in checkout.glob("docs/*.md")}
