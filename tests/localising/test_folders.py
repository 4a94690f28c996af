"""`phraseattn translate DIR -o DIR`."""

import re
import threading
from pathlib import Path

import pytest

from phraseattn.model.errors import InputError


@pytest.fixture
def site(project):
    project["docs/index.md"] = "# home\n\nsee [setup](guide/a.md#first-steps). ![a cat](<img/my cat.png>)\n"
    project["docs/guide/a.md"] = "## first steps\n\nmaybe read this\n"
    project["docs/app.pot"] = 'msgid "one"\nmsgstr ""\n'
    project["docs/img/my cat.png"] = project["docs/img/unused.png"] = b"\x89PNG"
    project["docs/.git/a.txt"] = project["docs/node_modules/a.md"] = "hidden"
    return project


def test_the_layout_links_and_pictures_stay(site):
    report = site.run("docs -o out/vi").stderr
    names = {"index.md", "guide/a.md", "app.po", "img/my cat.png"}
    assert set(site.files("out")) == {f"out/vi/{name}" for name in names}
    assert "(guide/a.md#first-steps)" in site["out/vi/index.md"]
    assert re.search("""FIRST STEPS.*["#]first-steps|"first-steps".*FIRST STEPS""", site["out/vi/guide/a.md"])
    assert re.search(r"guide/a.md +2 +0 +0 +1 +written", report)
    assert re.search(r"Total +6 +0 +0 +1 +2 skipped", report) and "docs/img/unused.png" in report
    assert site.translator.loads == 1


def test_files_are_with_the_translator_at_the_same_time(site):
    together, answer = threading.Barrier(3, timeout=30), site.translator.translate_segments
    site.translator.translate_segments = lambda *given, **options: (together.wait(), answer(*given))[1]
    site.run("docs -o vi")
    assert not together.broken


def test_a_bad_file_is_reported_and_the_rest_go_on(site):
    site["docs/a.json"], site["docs/b.txt"], site["docs/c.md"] = '{"a": ', b"caf\xe9", "fine"
    Path("vi/c.md").mkdir(parents=True)
    report = site.run("docs -o vi", status=1).stderr
    for cause in ("a.json: The JSON is not valid", "b.txt: Line 1", "c.md: Is a directory"):
        assert re.search(f"Error: .*{cause}", report)
    assert "HOME" in site["vi/index.md"] and not Path("vi/a.json").exists()


def test_output_inside_the_input_is_not_translated_again(site):
    for language in ("vi", "fr", "vi"):
        site.run(f"docs -o docs/{language} --to {language}")
    assert not {Path("docs/vi/vi"), Path("docs/vi/fr"), Path("docs/fr/vi")} & set(Path().rglob("*"))


def test_no_input_is_overwritten(project):
    project["docs/en/en/a.md"], project["docs/en/a.md"] = "inner", "outer"
    assert "is an input" in project.run("docs/en -o docs", status=1).stderr
    assert (project["docs/en/a.md"], project["docs/a.md"]) == ("outer", "OUTER")


def test_files_are_chosen_by_format_or_by_name_and_the_glossary_is_none(site):
    site["docs/terms.json"] = '{"a": "b"}'
    site.run("docs -o a --format po")
    site.run("docs -o b --exclude guide/ --exclude index.* --glossary docs/terms.json")
    assert {*site.files("a"), *site.files("b")} == {"a/app.po", "b/app.po"}


def test_an_update_keeps_a_picture_that_a_person_replaced(site):
    update = "docs -o vi --update --review review.csv"
    site.run(update)
    site["vi/img/my cat.png"] = "mèo"
    site.assert_settled(update)
    assert "vi/guide/a.md,line 3" in site["review.csv"]


def test_an_interrupted_run_keeps_the_files_and_doubts_that_were_done(site):
    answer, written = site.translator.translate_segments, Path("vi/guide/a.md")

    def stop_at_home(segments, *given, **options):
        if segments[0].text == "home":
            while not written.exists():
                threading.Event().wait(0.01)
            raise SystemExit(130)
        return answer(segments, *given)

    site.translator.translate_segments = stop_at_home
    site.run("docs -o vi --update --review review.csv --exclude *.pot", status=130)
    site.translator.translate_segments = answer
    site.run("docs -o vi --update --review review.csv")
    assert "home" in site.translator.asked and "first steps" not in site.translator.asked
    assert "maybe read this" in site["review.csv"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("docs", "name the folder"),
        ("docs -o docs/index.md", "name the folder"),
        ("docs -o docs/.", "is the input"),
        ("docs/img -o vi", "no file to translate"),
        ("docs/index.md --update", "name it with -o"),
        ("docs/index.md --review docs/index.md", "file of its own"),
        ("docs -o vi --review no/a.csv", "folder that exists"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(site, arguments, cause):
    before = site.files()
    with pytest.raises(InputError, match=cause):
        site.run(arguments)
    assert site.files() == before


def test_only_a_large_job_starts_text_workers(project):
    for lines, has_workers in ((1, False), (10_000, True)):
        project["a.txt"] = "Hello.\n" * lines
        project.run("a.txt")
        assert bool(project.options["workers"]) == has_workers
