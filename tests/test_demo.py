import re

from PIL import Image

from fastlbp.cli.main import main


def test_draws_classifies_and_times(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert main(["demo"]) == 0
    printed = capsys.readouterr().out
    assert float(re.search(r"([\d.]+)% of 315 patches", printed)[1]) > 90
    assert "times as long" in printed
    with Image.open("fastlbp-demo.png") as picture:
        assert picture.size == (1100, 250)
