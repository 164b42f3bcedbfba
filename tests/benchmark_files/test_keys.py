import json

import pytest

from sonoforge.schemas.errors import InputError
from tests.benchmark_files.layouts import EGOSCHEMA, EXPECTED, KEYS, LETTERS, Q, contents, each, save


@pytest.mark.parametrize(
    ("name", "keys"),
    [
        ("k.json", KEYS),
        ("k.json", {"answers": KEYS}),
        ("k.json", {key: {"answer": LETTERS[index]} for key, index in KEYS.items()}),
        ("k.json", {"annotations": [{"q_uid": key, "answer": index} for key, index in KEYS.items()]}),
        ("k.jsonl", [{"id": key, "label": index + 1} for key, index in KEYS.items()]),
        ("k.csv", [{"answer": index, "q_uid": key} for key, index in KEYS.items()]),
        ("k.tsv", [list(pair) for pair in KEYS.items()]),
    ],
)
def test_keys_in_a_second_file_are_joined_by_id(read, tmp_path, name, keys):
    hidden = [row | {"answer": "?"} for row in EGOSCHEMA]
    assert contents(read("q.json", hidden, save(tmp_path / name, keys))) == EXPECTED


def test_questions_without_a_key_and_keys_without_a_question_are_counted(tmp_path, cli):
    questions = save(tmp_path / "q.json", EGOSCHEMA)
    assert "--keys" in cli("audit", questions).err
    keys = save(tmp_path / "k.json", {"u0": 0, "u3": 3, "u99": 1})
    notes = json.loads(cli("audit", questions, "--keys", keys, "--json").out)["notes"]
    assert notes[1:3] == [
        '1 ids in k.json have no question, such as "u99".',
        "Read 2 multiple-choice questions from 24 rows.",
    ]
    assert notes[3].startswith("Left out 22 with no answer")


@pytest.mark.parametrize(
    ("questions", "keys", "message"),
    [
        (EGOSCHEMA, {"u1": 1, "u2": 2}, "from 0 or from 1.*--answer-base"),
        (EGOSCHEMA, {"1": 1}, 'No id in k.json, such as "1".*--id'),
        (EGOSCHEMA, [0, 1, 2], "a list without ids"),
        (EGOSCHEMA, [{"id": "u0", "answer": 0}, {"id": "u0", "answer": 1}], "item 2.*another key"),
        (EGOSCHEMA * 2, KEYS, "item 25.*also that of q.json item 1"),
        (each(Q.plain), KEYS, "no id column.*--id"),
    ],
)
def test_a_join_that_is_not_certain_is_refused(read, tmp_path, questions, keys, message):
    with pytest.raises(InputError, match=message):
        read("q.json", questions, save(tmp_path / "k.json", keys))
