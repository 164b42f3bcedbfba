"""Getting replies for models that are named `batch/NAME`."""

from pathlib import Path

from sonoforge.schemas.batches import BatchStatus, ImportResult
from sonoforge.schemas.errors import InputError
from sonoforge.warehouse.project import Project


def batch_import(project: str | Path, *files: str | Path) -> ImportResult:
    """Stores the replies in output and error files of OpenAI's batches, or of `vllm run-batch`.

    If one of the files is from another project, nothing is imported.
    """
    from sonoforge.tasks.models.batches.importing import import_replies
    from sonoforge.tasks.models.batches.reply_files import read_replies

    opened, paths = Project.open(project), [Path(file).expanduser() for file in files]
    if not paths:
        raise InputError("Name at least one file of replies.")
    for path in paths:
        if not path.exists() or path.is_dir():
            what = "is a folder" if path.is_dir() else "does not exist"
            raise InputError(f"{path} {what}. Name the files of replies that came back.")
    replies = [read_replies(str(path), path.read_bytes()) for path in paths]
    with opened.writing():
        return import_replies(opened, replies)


def batch_status(project: str | Path) -> BatchStatus:
    """The rounds, files and requests so far, and how many still wait."""
    from sonoforge.tasks.models.batches.status import status_of

    return status_of(Project.open(project).store)
