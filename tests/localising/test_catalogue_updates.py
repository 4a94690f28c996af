"""`--update`, `--memory` and `--review` on catalogues."""

import csv
import json
import subprocess
from pathlib import Path

import polib
import pytest

from phraseattn.model.errors import InputError


def xliff(strings):
    units = (f'<trans-unit id="{k}">\n<source>{v}</source>\n</trans-unit>\n' for k, v in strings.items())
    return f'<xliff version="1.2"><file source-language="en"><body>\n{"".join(units)}</body></file></xliff>'


def xcstrings(strings):
    units = {
        key: {"localizations": {"en": {"stringUnit": {"state": "translated", "value": text}}}}
        for key, text in strings.items()
    }
    return json.dumps({"sourceLanguage": "en", "strings": units, "version": "1.0"}, indent=2)


def lines(row, around="{}"):
    return lambda strings: around.format("".join(row.format(*item) + "\n" for item in strings.items()))


WRITERS = {
    "json": lambda strings: json.dumps(strings, indent=1),
    "yaml": lines("{}: {}"),
    "properties": lines("{}={}"),
    "strings": lines('"{}" = "{}";'),
    "xml": lines('<string name="{}">{}</string>', "<resources>\n{}</resources>"),
    "po": lines('msgctxt "{}"\nmsgid "{}"\nmsgstr ""\n'),
    "xlf": xliff,
    "xcstrings": xcstrings,
}
UPDATE = "en.json -o vi.json --update"


def review(name="review.csv"):
    with Path(name).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("kind", WRITERS)
def test_only_what_changed_is_translated_and_no_edit_is_lost(project, kind):
    source, output, write = f"en.{kind}", f"vi.{kind}", WRITERS[kind]
    update = f"{source} -o {output} --update"
    project[source] = write({"a": "one", "b": "two", "c": "three", "d": "four", "e": "five", "f": "six"})
    project.run(update)
    project.assert_settled(update)
    project.edit(output, "TWO", "hai", "THREE", "ba", "FIVE", "năm", "SIX", "sáu")
    project.assert_settled(update)
    project[source] = write({"a": "one", "b": "two", "c": "third", "d": "fourth", "g": "six", "h": "seven"})
    report = project.run(update).stderr
    assert project.translator.asked == ["third", "fourth", "seven"]
    assert all(text in project[output] for text in ("ONE", "hai", "THIRD", "FOURTH", "sáu", "SEVEN"))
    assert "năm" not in project[output] and ": ba\n" in report and ": năm\n" in report
    assert [row["text"] for row in review(f".phraseattn/{output}.vi.replaced.csv")] == ["ba", "năm"]
    project.assert_settled(update)
    project[source] = write({"g": "sixth"})
    assert ": sáu\n" in project.run(update).stderr  # it is still known as a person's under its new key


def test_translations_without_a_lock_are_peoples_work(project):
    project["en.json"] = '{"a": "one", "b": "two", "c": "three"}'
    project["vi.json"] = '{"a": "một", "b": "", "extra": "thêm"}'.encode("utf-16")
    assert "extra: thêm" in project.run(UPDATE).stderr
    assert project["vi.json"] == '{"a": "một", "b": "TWO", "c": "THREE"}'
    project.edit("en.json", "one", "first")
    assert "a: một" in project.run(UPDATE).stderr and "FIRST" in project["vi.json"]


def test_an_edit_follows_its_text_in_a_list(project):
    project["en.json"] = '["one", "two"]'
    project.run(UPDATE)
    project.edit("vi.json", "ONE", "một")
    project["en.json"] = '["zero", "one", "two"]'
    assert "replaced" not in project.run(UPDATE).stderr
    assert (project["vi.json"], project.translator.asked) == ('["ZERO", "một", "TWO"]', ["zero"])


@pytest.mark.parametrize("output", ["vi.po", "out.po"])
def test_fuzzy_entries_are_translated_again_once_and_stay_fuzzy(project, output):
    project["vi.po"] = (
        'msgid "one"\nmsgstr "một"\n\n#, fuzzy\nmsgid "two"\nmsgstr "ba"\n\nmsgid "six"\nmsgstr ""\n'
    )
    update = f"vi.po -o {output} --update"
    project.run(update)
    entries = [(entry.msgstr, entry.fuzzy) for entry in polib.pofile(output)]
    assert entries == [("một", False), ("TWO", True), ("SIX", False)]
    project.assert_settled(update)
    project.edit("vi.po", "một", "số một")
    project.run(update)
    assert polib.pofile(output)[0].msgstr == "số một"


def test_only_a_file_of_two_languages_is_updated_in_place(project):
    project["en.json"] = '{"a": "one"}'
    with pytest.raises(InputError, match="is the input"):
        project.run("en.json -o en.json --update")
    project["a.xcstrings"] = xcstrings({"a": "one"})
    for arguments in ("--to vi", "--to fr"):
        project.run(f"a.xcstrings -o a.xcstrings --update {arguments}")
    project.edit("a.xcstrings", '"one"', '"first"')
    for arguments in ("--to vi", "--to fr"):
        assert "replaced" not in project.run(f"a.xcstrings -o a.xcstrings --update {arguments}").stderr
    assert project["a.xcstrings"].count("FIRST") == 2


def test_two_branches_that_change_different_strings_merge_in_git(project):
    def git(*arguments):
        identity = "-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    def commit():
        project.run(UPDATE)
        git("add", ".")
        git("commit", "-m", "a")

    project["en.json"] = WRITERS["json"]({"a": "one", "b": "two", "c": "three"})
    git("init", "-b", "main")
    commit()
    for branch, change in (("first", ("one", "first")), ("third", ("three", "third"))):
        git("checkout", "-b", branch, "main")
        project.edit("en.json", *change)
        commit()
    git("merge", "first", "-m", "a")
    for name in ("vi.json", ".phraseattn/vi.json.vi.lock"):  # as git checks them out on Windows
        project[name] = project[name].replace("\n", "\r\n")
    project.assert_settled(UPDATE)


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("vi.json", ('"a"', "a"), "existing translation cannot be read.*line 1"),
        (".phraseattn/vi.json.vi.lock", ("\n", "\n<<<<<<< HEAD\n"), "Line 2 .* merge conflict"),
        (".phraseattn/vi.json.vi.lock", ("lock 1", "lock 2"), "this version"),
    ],
)
def test_a_damaged_translation_or_lock_is_left_alone(project, name, change, cause):
    project["en.json"] = '{"a": "one"}'
    project.run(UPDATE)
    project.edit(name, *change)
    before = project.files()
    with pytest.raises(InputError, match=cause):
        project.run(UPDATE)
    assert project.files() == before


def test_without_update_the_file_is_overwritten_but_a_copy_is_kept_if_it_has_a_lock(project):
    project["en.json"], project["vi.json"] = '{"a": "one"}', "old"
    project.run("en.json -o vi.json")
    assert set(project.files()) == {"en.json", "vi.json"}
    project.run(UPDATE)
    project.edit("vi.json", "ONE", "một")
    copy = project.run("en.json -o vi.json").stderr.split()[-1]
    assert "ONE" in project["vi.json"] and "một" in project[copy]
    project.assert_settled(UPDATE)


def test_the_memory_replaces_the_models_text_and_never_a_persons(project):
    project["en.json"] = '{"a": "one", "b": "two", "c": "hello <b>{name}</b> "}'
    project["memory.csv"] = "one,một\ntwo,hai\nhello <b>{name}</b>,<b>{name}</b> ơi"
    approved = '{"a": "một", "b": "hai", "c": "<b>{name}</b> ơi "}'
    assert project.run("en.json --memory memory.csv").stdout == approved
    project.run(UPDATE)
    project.edit("vi.json", "TWO", "đôi")
    project.run(f"{UPDATE} --memory memory.csv")
    assert (project["vi.json"], project.translator.loads) == (approved.replace("hai", "đôi"), 0)
    project.assert_settled(f"{UPDATE} --memory memory.csv")


def test_the_review_lists_the_worst_first_until_each_is_dealt_with(project):
    update = f"{UPDATE} --review review.csv"
    strings = {"a": "maybe", "b": "sure", "c": "=maybe it is {n}", "d": "maybe not", "e": "maybe so"}
    project["en.json"] = json.dumps(strings)
    project.run(update)
    assert [row["place"] for row in review()] == ["c", "d", "e", "a"]
    assert [*review()[0].values()][3:6] == ["'=maybe it is {n}", "'=MAYBE IT IS {n}", "Check it."]
    project.assert_settled(update)
    project["checked.csv"] = "\n".join(project["review.csv"].splitlines()[:2]).replace("MAYBE IT IS", "Có lẽ")
    project["review.csv"] = project["review.csv"].replace(",", ";").replace(";MAYBE;", ";ghi chú;")  # Excel
    project.edit("vi.json", "MAYBE NOT", "không", "SURE", "chắc")
    project.edit("en.json", "sure", "certain")
    project.run(f"{update} --memory checked.csv")
    assert json.loads(project["vi.json"])["c"] == "=Có lẽ {n}"
    rows = [(row["place"], row["translation"], row["replaced"]) for row in review()]
    assert rows == [("b", "CERTAIN", "chắc"), ("e", "MAYBE SO", ""), ("a", "ghi chú", "")]
    project.assert_settled(update)
