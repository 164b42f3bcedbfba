"""What leaves litellm, and what happens when a model does not get the media."""

import json
from base64 import b64encode

import cv2
import numpy as np
import pytest

from sonoforge.schemas.calls import Media, MediaRefusedError, Message, ModelCall, Prompt, Role
from sonoforge.schemas.progress import no_progress
from sonoforge.tasks.models.weights.chat_models import NoProjectorError, find_projector
from tests.evaluation.providers import pictures_of, text_of

QUESTION = "What does the operator do in this clip, and with what aim? " * 4
CLIP = Media.of(b"\0\0\0\x18ftypmp42" + bytes(range(256)), "video/mp4")
FRAMES = tuple(
    Media.of(cv2.imencode(".jpg", np.full((32, 32, 3), grey, np.uint8))[1].tobytes(), "image/jpeg")
    for grey in (0, 120, 250)
)
GEMINI, OPENAI, ANTHROPIC = "gemini/gemini-2.5-pro", "openai/gpt-4.1", "anthropic/claude-sonnet-4-5"
VLLM, DASHSCOPE = "hosted_vllm/Qwen/Qwen3-VL-8B", "dashscope/qwen3-vl-plus"


@pytest.fixture
def show(make_kit, provider):
    def show(name, media, text=QUESTION, **more):
        prompt = Prompt(name="test", messages=(Message(role="user", content=text),)).showing(media)
        show.kit = make_kit(models={"vision": provider.settings(name, **more)})
        return show.kit.gateway.say(Role.VISION, prompt).reply

    return show


def encoded(media):
    return b64encode(media.data).decode()


def received(name, body):
    """The media in the request, read from where this provider's API documents them."""
    if name == GEMINI:
        inline = [part["inline_data"] for part in body["contents"][0]["parts"] if "text" not in part]
        return [(each["mime_type"], each["data"]) for each in inline]
    parts = body["messages"][0]["content"][:-1]
    if name == ANTHROPIC:
        return [(part["source"]["media_type"], part["source"]["data"]) for part in parts]
    urls = [(part["type"], part[part["type"]]["url"].removeprefix("data:")) for part in parts]
    assert all(kind == f"{url[:5]}_url" for kind, url in urls)
    return [tuple(url.split(";base64,")) for _, url in urls]


@pytest.mark.parametrize(
    ("name", "media"),
    [
        *((name, FRAMES) for name in (GEMINI, OPENAI, ANTHROPIC, VLLM, DASHSCOPE)),
        *((name, (CLIP,)) for name in (GEMINI, VLLM, DASHSCOPE)),
    ],
)
def test_the_request_carries_every_byte_in_order(show, provider, name, media):
    assert show(name, media) == "Answer: A"
    [body] = provider.bodies
    assert received(name, body) == [(each.mime_type, encoded(each)) for each in media]
    assert QUESTION.strip() in json.dumps(body)


@pytest.mark.parametrize(
    ("name", "media", "message"),
    [
        (OPENAI, (CLIP,), "Use --mode frames"),
        (ANTHROPIC, (CLIP,), "Use --mode frames"),
        ("openai/gpt-3.5-turbo", FRAMES, "reads only text"),
        ("dashscope/qwen-plus", (CLIP,), "reads only text"),
    ],
)
def test_a_model_known_not_to_take_the_media_is_never_asked(show, provider, name, media, message):
    with pytest.raises(MediaRefusedError, match=message):
        show(name, media)
    assert not provider.bodies


def test_the_user_can_overrule_litellms_list(show, provider):
    show("openai/gpt-3.5-turbo", FRAMES, options={"supports_vision": True})
    assert len(pictures_of(provider.bodies[0])) == 3
    assert "supports_vision" not in provider.bodies[0]


@pytest.mark.parametrize(
    "complaint",
    [
        "my-model is not a multimodal model",
        "Invalid content type. image_url is only supported by certain models.",
        "At most 1 image(s) may be provided in one prompt.",
    ],
)
def test_a_server_that_rejects_pictures_stops_the_run_though_text_has_worked(show, provider, complaint):
    provider.reply = lambda body: (400, complaint) if pictures_of(body) else "Answer: A"
    show(VLLM, ())
    with pytest.raises(MediaRefusedError, match="does not take the media"):
        show(VLLM, FRAMES)


def counting(per_picture):
    return lambda body: len(text_of(body).split()) + per_picture * len(pictures_of(body))


@pytest.mark.parametrize("placeholder", [0, 5])
def test_an_answer_whose_tokens_show_only_text_is_refused_and_not_kept(show, provider, placeholder):
    provider.tokens = counting(placeholder)
    for _ in range(2):
        with pytest.raises(MediaRefusedError, match="answered without reading the media"):
            show(VLLM, FRAMES)
    assert {call.status for call in show.kit.project.store.every("calls", ModelCall)} == {"invalid"}


@pytest.mark.parametrize("tokens", [counting(64), lambda body: 100], ids=["thrifty", "constant"])
def test_a_low_count_that_proves_nothing_costs_one_control_request(show, provider, tokens):
    provider.tokens = tokens
    assert [show(VLLM, FRAMES[:1]), show(VLLM, FRAMES[1:2])] == ["Answer: A"] * 2
    assert [len(pictures_of(body)) for body in provider.bodies] == [1, 0, 1]


def test_a_local_model_without_a_vision_tower_is_refused_before_it_is_loaded(project, make_kit):
    (project / "text.gguf").write_bytes(b"GGUF")
    prompt = Prompt(name="test", messages=(Message(role="user", content="?"),)).showing(FRAMES)
    with pytest.raises(MediaRefusedError, match="cannot be shown pictures"):
        make_kit(models={"vision": "local/text.gguf"}).gateway.choose(Role.VISION, prompt, ("yes", "no"))


@pytest.mark.parametrize(
    ("others", "projector"),
    [
        (["mmproj-Q8_0.gguf", "mmproj-F16.gguf", "eye-4b-Q8_0.gguf"], "mmproj-F16.gguf"),
        (["mmproj-eye-4b-f16.gguf", "mmproj-big-f16.gguf", "big-Q4_0.gguf"], "mmproj-eye-4b-f16.gguf"),
        (["mmproj-F16.gguf", "big-Q4_0.gguf"], None),
    ],
)
def test_a_gguf_file_gets_only_its_own_projector(tmp_path, others, projector):
    for name in ("eye-4b-Q4_K_M.gguf", *others):
        (tmp_path / name).touch()
    try:
        found = find_projector("local/eye-4b-Q4_K_M.gguf", tmp_path, no_progress).name
    except NoProjectorError:
        found = None
    assert found == projector
