import runpy
from pathlib import Path

STUDIES = Path(__file__).parents[2] / "studies"


def test_the_script_finds_names_numbers_and_dictionary_entries_in_the_first_layer(
    tmp_path, monkeypatch, capsys
):
    (tmp_path / "valid.en").write_text("My mother met John in 1990.\nWe need a new computer.\n", "utf-8")
    (tmp_path / "valid.vi").write_text(
        "Năm 1990, mẹ tôi gặp John.\nChúng ta cần một máy tính mới.\n", "utf-8"
    )
    arguments = ["en-vi", tmp_path / "valid", "--dictionary", STUDIES / "dictionary.en-vi.tsv"]
    monkeypatch.setattr("sys.argv", ["alignment.py", *map(str, arguments)])
    runpy.run_path(str(STUDIES / "alignment.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("12 anchors")  # mother, John, 1990, need, new and computer, each way
    best = {tuple(line.split()[:2]): [float(one[:-1]) for one in line.split()[-2:]] for line in lines[2:]}
    assert min(best["input", "1"]) > 90 and max(best["output", "1"]) < 70
