"""A CSV list of images, as spreadsheets save it."""

import json
from pathlib import Path

import pytest
from support import noise_image

from stylebench.cli.main import main
from stylebench.sources.survey import survey
from stylebench.store.content import survey_fingerprint

TABLE = Path("lists/labels.csv")
LINES = [
    "path,label,split,domain",
    "../scans/0.png,bénin,train,a",
    "../scans/1.png,bénin,train,a",
    "../scans/2.png,NA,train,a",
    "../scans/3.png,NA,test,a",
    "../scans/4.png,NA,train,b",
    "../scans/é 5.png,bénin,test,b",
]
CLEAN = "\n".join(LINES) + "\n"


@pytest.fixture(autouse=True)
def scans(here):
    for folder in ("scans", "lists"):
        Path(folder).mkdir()
    for name in (*"01234", "é 5"):
        noise_image().save(f"scans/{name}.png")


@pytest.fixture
def understood(capsys):
    def run(text, *words):
        TABLE.write_bytes(text.encode())
        main(["data", str(TABLE), "--json", *words])
        return json.loads(capsys.readouterr().out)

    return run


def fingerprint(content):
    TABLE.write_bytes(content)
    return survey_fingerprint(survey(TABLE))


def test_splits_and_domains_come_from_their_columns(understood):
    assert understood(CLEAN)["splits"] == {
        "train": {"NA": 2, "bénin": 2},
        "test": {"NA": 1, "bénin": 1},
    }
    assert understood(CLEAN, "--sources", "a")["splits"] == {
        "train": {"NA": 1, "bénin": 2},
        "test": {"NA": 1, "bénin": 0},
        "b": {"NA": 1, "bénin": 1},
    }
    assert list(understood(CLEAN.replace("test,b", "night,b"))["splits"])[2:] == ["night"]
    assert understood(CLEAN, "--label", "Domain")["classes"] == ["a", "b"]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        ("sep=;\n" + CLEAN.replace(",", ";").replace("/", "\\")).encode("cp1252"),
        ("Scans, 2024\n\n" + CLEAN.replace(",", " , ").replace("\n", ",\n,,,\n")).encode(),
        CLEAN.replace("path,label", '"File Name",Class').replace("train", "Training").encode(),
        CLEAN.replace("é", "e\u0301").replace("\n", "\r").encode(),
        "\n".join([LINES[0], *LINES[:0:-1], LINES[1]]).encode(),
    ],
    ids=["Excel", "Unicode text", "German Excel", "typed", "headings", "macOS", "sorted"],
)
def test_another_form_of_the_list_is_the_same_data(content):
    assert fingerprint(content) == fingerprint(CLEAN.encode())


def test_a_corrected_label_makes_other_data():
    assert fingerprint(CLEAN.replace("1.png,bénin", "1.png,NA").encode()) != fingerprint(
        CLEAN.encode()
    )


def test_what_is_missing_unlabelled_or_listed_on_both_sides_is_left_out(understood):
    more = "../scans/9.png,NA,train,a\n../scans/0.png,bénin,test,a\n"
    found = understood(CLEAN.replace("4.png,NA", "4.png,") + more)
    assert {one["path"]: one["reason"] for one in found["skipped"]} == {
        "scans/4.png": "it has no label",
        "scans/9.png": "there is no such file",
        "scans/0.png": "it is the same image as scans/0.png",
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("path,", "where,", "names its columns `path` and `label`"),
        ("../scans", "scans", "line 2: there is no file .*lists/scans/0.png, nor any other"),
        ("1.png,bénin", "1.png,Bénin", "bénin in line 2, and Bénin in line 3"),
        ("NA,test", "NA,", "line 5 has no split"),
        ("2.png,NA", "2.png,a,b", "line 4 has more cells"),
        ("train", "fold 1", "some lines should say `train`"),
    ],
)
def test_an_unclear_list_is_refused_with_its_line(understood, old, new, message):
    with pytest.raises(SystemExit, match=message):
        understood(CLEAN.replace(old, new))
