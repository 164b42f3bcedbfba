"""Oversized, nested and mangled files give a result or a message, and never a crash."""

import json
import random
from contextlib import suppress

import pytest

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.settings import Settings
from sonoforge.schemas.sources import SourceError
from sonoforge.tasks.chest.inputs import chexmask
from sonoforge.tasks.images.side_tables import SideTables
from sonoforge.tasks.video.subtitles.reading import read_subtitles
from sonoforge.warehouse.columns.choices import read_choices
from sonoforge.warehouse.ids import PublicIds
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.reading import csv_files, yaml_files
from sonoforge.warehouse.reading.json_files import json_values, parse_json
from sonoforge.warehouse.reading.text_files import read_text
from sonoforge.warehouse.reading.yaml_files import read_yaml
from sonoforge.warehouse.secret import NO_SECRET
from sonoforge.warehouse.sources.sources_csv import read_sources
from sonoforge.warehouse.splits import read_lines
from tests.speech.test_subtitle_formats import ASS, FORMS, SRT, TTML
from tests.speech.test_subtitles import ROLLING

PIECES = [
    *"\n\r\t \0\"',;:|#-.<>[]{}()&*!%\\=é²٣\ufeff",
    *(
        "\n\n",
        "-->",
        "9" * 5000,
        "1e999",
        "NaN",
        "null",
        "-1",
        "0",
        "\\ud800",
        "&#0;",
        "!!binary ",
        "? ",
        "<<: ",
    ),
]
SOURCES = """uri,category,start,end,roi,cuts,scans,masks,patient,split
a.mp4,lung,1:23,2m,"0 0 1 1",3;4,5-6,0% 0% 5% 5%,P1,test
"""
SETTINGS = """format: 2
seed: &a 1
models:
  judge: {name: a/b, options: {n: [*a, 0.5, 2020-01-011]}}
splits: {test: 1}
"""
WORDS = [{"start": 0, "end": 1, "text": "a b", "words": [{"word": "a", "start": 0, "end": 1}, {"word": "b"}]}]
JSON3 = {"events": [{"tStartMs": 1, "dDurationMs": 9, "segs": [{"utf8": "Jo: a", "tOffsetMs": 2}]}]}
CHEXMASK = 'image_id,Landmarks,Left Lung,Right Lung,Heart,Height,Width\na,"1,2",1 2,3 4,5 6,9,9\n'
SUBTITLES = {"srt": SRT, "vtt": ROLLING, "sbv": FORMS["sbv"], "ass": ASS, "ttml": TTML}
SUBTITLES |= {"json": json.dumps(WORDS), "json3": json.dumps(JSON3)}
READERS = {
    **{f"a.{suffix}": (text, read_subtitles) for suffix, text in SUBTITLES.items()},
    "sources.csv": (SOURCES, lambda path: read_sources(path, ["lung"])),
    "sonoforge.yaml": (SETTINGS, lambda path: read_yaml(path, Settings, path.name)),
    "columns.yaml": ("MRN: patient\nfold: {0: test, 1: train}\n", lambda path: read_choices(path.parent)),
    "ids.csv": (f"i{'0' * 11},,{'1' * 16},yes\n", lambda path: PublicIds(path.parent, NO_SECRET)),
    "views.csv": ("image_id,patient,split\na,P1,test\n", lambda path: SideTables({("a",)}, {}).read(path)),
    "masks.csv": (CHEXMASK, lambda path: list(chexmask.entries(path))),
}
ROUNDS = 150


def mangled(text, chance):
    for _ in range(chance.randint(1, 3)):
        start, other = chance.randrange(len(text) + 1), chance.randrange(len(text) + 1)
        piece = chance.choice([chance.choice(PIECES), chance.choice(PIECES), "", text[other : other + 30]])
        text = text[:start] + piece + text[start + chance.choice([0, 0, 1, 3, 20]) :]
    return text


@pytest.mark.parametrize("name", READERS)
def test_a_mangled_file_crashes_no_reader(tmp_path, name):
    (text, read), path, chance = READERS[name], tmp_path / name, random.Random(name)
    path.write_bytes(text.encode())
    read(path)
    for _ in range(ROUNDS):
        path.write_bytes(mangled(text, chance).encode())
        with suppress(InputError, SourceError):
            read(path)


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 100 + "]" * 100,
        "- " * 200_000,
        "a: &a [*a]",
        "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
    ],
    ids=["brackets", "dashes", "loop", "aliases"],
)
def test_yaml_that_nests_or_repeats_too_much_is_refused(tmp_path, monkeypatch, text):
    monkeypatch.setattr(yaml_files, "_MAX_VALUES", 2000)
    (path := tmp_path / "a.yaml").write_text(text)
    with pytest.raises(InputError, match=r"a\.yaml nests or repeats too much"):
        read_yaml(path, Settings, path.name)


@pytest.mark.parametrize("depth", [65, 100_000])
def test_json_that_nests_too_deeply_is_refused(tmp_path, depth):
    (path := tmp_path / "a.json").write_text("1\n" + "[" * depth + "]" * depth)
    with pytest.raises(InputError, match=r"a\.json, from line 2: it nests more than 64 levels"):
        list(json_values(path))
    assert parse_json("[" * 64 + "]" * 64)


@pytest.mark.parametrize("rows", ["a,b\n" * 60, "a\n" * 60])
def test_a_table_with_too_many_cells_is_refused(tmp_path, monkeypatch, rows):
    monkeypatch.setattr(csv_files, "MAX_CELLS", 100)
    (path := tmp_path / "a.csv").write_text(f"id,x\n{rows}")
    with pytest.raises(InputError, match=r"a\.csv has more than .* cells"):
        csv_files.read_table(path, lambda cells: "id" in cells, "id")


def test_text_has_no_bom_and_one_kind_of_line_end(tmp_path):
    (path := tmp_path / "a").write_bytes("é\r\n\r\nb\r\r\nc\r\rd".encode("utf-8-sig"))
    assert read_text(path) == "é\n\nb\nc\n\nd"
    with pytest.raises(InputError, match="a is larger than"):
        read_text(path, max_bytes=10)
    with pytest.raises(InputError, match="absent cannot be read"):
        read_text(tmp_path / "absent")


def test_ids_that_a_spreadsheet_has_saved_are_the_same(tmp_path):
    (tmp_path / "ids.csv").write_text(
        f'ID;keyed_name;content;first_format\n"ia{"0" * 10}";;{"b" * 16}\n;;;\n'
    )
    assert PublicIds(tmp_path, NO_SECRET).tie_breaks() == {f"ia{'0' * 10}": f"{'b' * 16} 0"}


def test_splits_that_were_sorted_above_their_header_are_not_lost(tmp_path):
    (tmp_path / "splits.csv").write_text("v1,test,lung,name:1\nvideo_id,split,category,alias\n")
    with pytest.raises(InputError, match=r"splits\.csv line 1: this row stands above the header"):
        read_lines(Project(tmp_path))


def test_a_chexmask_table_is_utf_8_and_an_open_quotation_mark_is_not_read_to_the_end(tmp_path):
    (path := tmp_path / "masks.csv").write_bytes(CHEXMASK.replace("\na,", "\né,").encode("cp1252"))
    with pytest.raises(InputError, match=r"masks\.csv is not UTF-8 text, as line 2"):
        list(chexmask.entries(path))
    path.write_text(CHEXMASK + 'b,"' + ("1 " * 50_000 + "\n") * 21)
    assert "quotation mark is never closed" in list(chexmask.entries(path))[1].problem
