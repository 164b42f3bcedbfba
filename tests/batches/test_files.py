"""Request files, and whatever may come back for them."""

import json
import shutil
import subprocess

import pytest

from sonoforge import api
from sonoforge.schemas.calls import AwaitingBatchError, Media, ModelFaultError, ModelRefusalError
from sonoforge.tasks.models.batches import request_files
from tests.batches.answering import (
    ask,
    failure,
    reply,
    statuses,
    take,
    use_batches,
    word,
    write_lines,
    written,
)
from tests.projects import configure, new_project


@pytest.fixture(autouse=True)
def _batch_models(project):
    use_batches(project, calls={"attempts": 3})


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "sent_as", "parameters"),
    [
        ("batch/openai/gpt-5", "gpt-5", {"max_completion_tokens", "reasoning_effort"}),
        ("batch/anthropic/claude-x", "claude-x", {"max_tokens", "reasoning_effort", "temperature"}),
        ("batch/Qwen/Qwen3-32B", "Qwen/Qwen3-32B", {"max_tokens", "reasoning_effort", "temperature"}),
        ("batch/hosted_vllm/openai/oss", "openai/oss", {"max_tokens", "reasoning_effort", "temperature"}),
    ],
)
def test_a_line_is_what_its_provider_takes(project, name, sent_as, parameters):
    use_batches(project, {"name": name, "options": {"temperature": 0, "reasoning_effort": "low"}})
    [line] = written(project, "a", "a")
    assert (line["method"], line["url"], line["body"]["model"]) == ("POST", "/v1/chat/completions", sent_as)
    assert set(line["body"]) == {"model", "messages", "response_format", *parameters}
    assert line["body"]["response_format"]["json_schema"]["schema"]["required"] == ["word"]
    assert len(line["custom_id"]) <= 64


def test_pictures_go_into_the_file_and_into_its_retry(project):
    media = (Media.of(b"abc", "image/jpeg"),)
    [first] = written(project, "a", media=media)
    take(project, failure(first))
    [second] = written(project, "a", media=media)
    assert second["body"] == first["body"]
    assert second["body"]["messages"][1]["content"][0]["image_url"]["url"] == "data:image/jpeg;base64,YWJj"


@pytest.mark.parametrize("limit", ["MAX_REQUESTS", "MAX_BYTES"])
def test_files_are_split_at_the_limits(project, monkeypatch, limit):
    [line] = written(project, "z")
    monkeypatch.setattr(request_files, limit, 2 if limit == "MAX_REQUESTS" else 2 * len(json.dumps(line)) + 2)
    _, awaiting = ask(project, *"abcde")
    assert [len((project / file).read_text().splitlines()) for file in awaiting.files] == [2, 2, 1]


def test_git_ignores_the_files_in_a_project_that_never_listed_them(project):
    (project / ".gitignore").write_text("/store/\n")
    ask(project, "a")
    subprocess.run(["git", "init", "-q"], cwd=project, check=True)
    seen = subprocess.run(["git", "status", "--short", "-uall"], cwd=project, capture_output=True, text=True)
    assert "sources.csv" in seen.stdout
    assert "batches" not in seen.stdout


def test_a_deleted_file_is_written_again_as_it_was(project):
    lines = written(project, "a", "b")
    shutil.rmtree(project / "batches")
    assert written(project, "a", "b") == lines


def test_replies_may_come_in_parts_twice_and_late(project):
    a, b, c = written(project, *"abc")
    assert take(project, word(c, "C")).waiting == 2
    outcomes, awaiting = ask(project, *"abc")
    assert outcomes == [AwaitingBatchError, AwaitingBatchError, "C"]
    assert (awaiting.round, awaiting.repeated) == (1, 2)
    assert written(project, *"abc") == [a, b]
    assert [f"batches/{file.name}" for file in project.glob("batches/*.jsonl")] == list(awaiting.files)

    result = take(project, word(b, "B"), word(c, "C"), word(a, "A"), word(a, "A"))
    assert (result.replies, result.known, result.waiting) == (2, 2, 0)
    assert ask(project, *"abc") == (["A", "B", "C"], None)
    assert statuses(project) == ["ok"] * 3


def test_a_good_reply_is_never_replaced(project):
    a, b = written(project, "a", "b")
    take(project, word(a, "first"), failure(a), word(a, "second"))
    take(project, reply(b, None, refusal="No."), reply(b, '{"other": 1}'), word(b, "good"))
    assert ask(project, "a", "b") == (["first", "good"], None)
    take(project, word(a, "third"), failure(b))
    assert ask(project, "a", "b") == (["first", "good"], None)


def test_each_kind_of_failure_is_on_record_and_asked_again(project):
    first = written(project, *"abcde")
    vllm_error = {"error": {"message": "response_format is not supported", "code": 400}}
    result = take(
        project,
        failure(first[0]),
        reply(first[1], '{"word": "cut', "length"),
        reply(first[2], '{"word": 3}'),
        {
            "custom_id": first[3]["custom_id"],
            "response": {"status_code": 400, "body": None},
            "error": vllm_error,
        },
        {
            "custom_id": first[4]["custom_id"],
            "response": None,
            "error": {"code": "batch_expired", "message": "Late"},
        },
    )
    assert (result.replies, result.failed) == (1, 4)
    second = written(project, *"abcde")
    same, roomier, told, plain, late = (line["body"] for line in second)
    assert (same, late) == (first[0]["body"], first[4]["body"])
    assert roomier["max_completion_tokens"] == 2 * same["max_completion_tokens"]
    assert "word: Input should be a valid string" in told["messages"][-1]["content"]
    assert "response_format" not in plain
    assert statuses(project) == ["error"] * 3 + ["invalid"] * 2

    # The last is answered under the id that it had in the first round.
    take(project, *map(word, second[:4]), word(first[4]))
    assert ask(project, *"abcde") == (["fine"] * 5, None)
    assert (api.batch_status(project).rounds, api.batch_status(project).requests) == (2, 10)


def test_a_spent_account_stops_the_import_and_uses_up_no_attempt(project, cli, tmp_path):
    good = [word(written(project, "a", "b")[0])]
    for _ in range(4):
        [line] = written(project, "b")[-1:]
        file = write_lines(
            tmp_path / "in.jsonl", [failure(line, "None left", 429, "insufficient_quota"), *good]
        )
        outcome = cli("-C", project, "batch", "import", file)
        assert (outcome.status, "Add credit" in outcome.err) == (1, True)
    take(project, *map(word, written(project, "b")))
    assert ask(project, "a", "b") == (["fine"] * 2, None)


def test_room_that_does_not_fit_the_context_is_halved(project):
    [first] = written(project, "a")
    take(project, failure(first, "max_tokens=4096 cannot be greater than max_model_len=4000.", 400))
    assert [written(project, "a")[0]["body"]["max_completion_tokens"] for _ in range(2)] == [2048] * 2


def test_a_deeply_nested_line_costs_no_other(project, tmp_path):
    file = write_lines(tmp_path / "in.jsonl", map(word, written(project, "a")))
    file.write_text("[" * 100_000 + "\n" + file.read_text())
    result = api.batch_import(project, file)
    assert (result.replies, result.unreadable) == (1, 1)


def test_attempts_are_bounded_until_they_are_asked_for(project):
    for _ in range(3):
        [line] = written(project, "a")
        take(project, failure(line))
        take(project, failure(line))
    assert ask(project, "a") == ([ModelFaultError], None)
    [line] = written(project, "a", retry_failed=True)
    take(project, word(line))
    assert ask(project, "a") == (["fine"], None)


@pytest.mark.parametrize(
    "refusal",
    [
        lambda line: reply(line, None, refusal="No."),
        lambda line: reply(line, None, "content_filter"),
        lambda line: reply(line, "I'm sorry, but I can't help with that."),
        lambda line: failure(line, "Filtered", 400, "content_filter"),
        lambda line: failure(line, "Flagged as violating our usage policy", 400, "invalid_prompt"),
    ],
)
def test_a_refusal_stands_until_it_is_retried(project, refusal):
    [line] = written(project, "a")
    assert take(project, refusal(line)).refused == 1
    assert ask(project, "a") == ask(project, "a") == ([ModelRefusalError], None)
    [line] = written(project, "a", retry_failed=True)
    take(project, word(line))
    assert ask(project, "a") == (["fine"], None)
    assert statuses(project) == ["ok", "refused"]


def test_a_file_from_another_project_is_refused_whole(project, model, tmp_path, cli):
    other = new_project(tmp_path / "other", model)
    use_batches(other)
    [own], [foreign] = written(project, "a"), written(other, "a")
    good = write_lines(tmp_path / "good.jsonl", [word(own)])
    mixed = write_lines(tmp_path / "mixed.jsonl", [word(own), word(foreign)])
    outcome = cli("-C", project, "batch", "import", good, mixed)
    assert outcome.status == 2
    assert "mixed.jsonl is from another project" in outcome.err
    assert statuses(project) == []

    moved = project.rename(tmp_path / "moved")
    assert cli("-C", moved, "batch", "import", good, "--json").json["replies"] == 1
    assert ask(moved, "a") == (["fine"], None)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("batches/01-writer.jsonl", "holds requests, not replies"),
        ("sources.csv", "holds no batch replies"),
        ("batches", "is a folder"),
        ("nothing.jsonl", "does not exist"),
    ],
)
def test_a_wrong_file_is_named(project, cli, name, message):
    ask(project, "a")
    outcome = cli("-C", project, "batch", "import", project / name)
    assert outcome.status == 2
    assert message in outcome.err


def test_a_cut_off_file_from_windows_gives_its_whole_lines(project, cli, tmp_path):
    text = '{"word": "\u00e9\u2028\u00e9"}'
    lines = [json.dumps(reply(line, text), ensure_ascii=False) for line in written(project, *"abc")]
    data = "\r\n\r\n".join(lines).encode("utf-8-sig")
    (tmp_path / "cut.jsonl").write_bytes(data[: data.rindex("\u00e9".encode()) + 1])
    outcome = cli("-C", project, "batch", "import", tmp_path / "cut.jsonl")
    assert outcome.status == 3
    assert "cut.jsonl line 5 was left out" in outcome.err
    assert ask(project, *"abc")[0] == ["\u00e9\u2028\u00e9"] * 2 + [AwaitingBatchError]


def test_an_imported_reply_costs_the_set_price_or_an_unknown_one(project):
    a, b = written(project, "a", "b")
    assert take(project, word(a)).dollars is None
    configure(
        project, models={"writer": {"name": "batch/openai/gpt-5.5", "price": {"input": 1, "output": 10}}}
    )
    assert take(project, word(b)).dollars == 0.002
