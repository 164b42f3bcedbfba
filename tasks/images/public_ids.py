"""Gives images and their questions the ids under which they are published."""

from collections.abc import Sequence

from sonoforge.tasks.core.candidate import Candidate
from sonoforge.tasks.images.image_record import ImageRecord
from sonoforge.warehouse.former_ids import newest_with_public_ids, of_first_format
from sonoforge.warehouse.ids import PublicIds, Unnamed
from sonoforge.warehouse.parquet import read_table
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.secret import load_secret


def name_images(project: Project, images: Sequence[ImageRecord]) -> None:
    ids = PublicIds(project.root, load_secret(project.root))
    if release := newest_with_public_ids(project.root):
        ids.learn(release)
    unnamed = [Unnamed.image(each.plain_id, each.look.checksum if each.look else None) for each in images]
    tables = (release.audit / "sources.parquet" for release in of_first_format(project.root))
    published = {name for table in tables for name in read_table(table)["source_id"].to_pylist()}
    source_ids, tie_breaks = ids.assign(unnamed, published), ids.tie_breaks()
    for each, source_id in zip(images, source_ids, strict=True):
        each.source_id, each.tie_break = source_id, tie_breaks.get(source_id, source_id) or each.plain_id
    ids.save()


def name_questions(project: Project, candidates: Sequence[Candidate]) -> None:
    """They come with their plain ids, and without revisions or decisions."""
    ids = PublicIds(project.root, load_secret(project.root))
    questions = [
        Unnamed.question(each.question_id, each.source.source_id, each.question_type, each.image.box)
        for each in candidates
    ]
    for each, question_id in zip(candidates, ids.assign(questions), strict=True):
        each.question_id = question_id
    ids.save()
