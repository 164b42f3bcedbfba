"""Shared code asks a kind what it supports, and never which kind it is."""

import re
from pathlib import Path

import pytest

from sonoforge.schemas.kinds import KINDS

ROOT = Path(__file__).parents[2]
PACKAGES = ("api", "cli", "flows", "prompts", "samples", "schemas", "tasks", "warehouse", "web")
NAME = rf"""(?:["'](?:{"|".join(KINDS)})["']|DEFAULT_KIND)"""
KIND = r"\bkind\b[\"'\])]*"
CLASS = rf"\b(?:{'|'.join(name.title() for name in KINDS)})(?:Kind|Build)\b"
NAMES_A_KIND = re.compile(
    "|".join(
        (
            rf"{KIND} *(?:==|!=|(?:not )?in|is(?: not)?) *(?:kind_named)?[(\[{{]?{NAME}",
            rf"{NAME}\)? *(?:==|!=) *[\w.\[\"']*{KIND}",
            rf"\bcase {NAME}",
            rf"{NAME}:.*\}}(?:\[|\.get\()[\w.]*{KIND}",
            rf"(?:isinstance|issubclass|type)\(.*{CLASS}",
        )
    )
)


@pytest.mark.parametrize(
    "line",
    [
        'if project.kind == "chest":',
        "{% if manifest.kind != 'video' %}",
        'if settings["kind"] not in ("fetal", "chest"):',
        'if "fetal" == project.kind:',
        "if kind == DEFAULT_KIND:",
        'if kind is kind_named("video"):',
        'case "chest":',
        'noun = {"video": "clip"}.get(project.kind)',
        "if isinstance(kind, ChestKind):",
    ],
)
def test_a_comparison_is_noticed(line):
    assert NAMES_A_KIND.search(line)


def test_no_line_outside_a_kinds_own_package_asks_which_kind_it_is():
    own = [ROOT / "tasks" / name for name in KINDS]
    files = [
        file
        for package in PACKAGES
        for file in (ROOT / package).rglob("*")
        if file.suffix in (".py", ".jinja", ".md", ".sql", ".js") and not any(map(file.is_relative_to, own))
    ]
    assert len(files) > 100
    found = [
        f"{file.relative_to(ROOT)}:{number}: {line.strip()}"
        for file in files
        for number, line in enumerate(file.read_text(encoding="utf-8").splitlines(), 1)
        if NAMES_A_KIND.search(line)
    ]
    assert found == []
