"""An export's folder: what all formats share, written whole or not at all."""

import json
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

import yaml
from pydantic import ValidationError

from sonoforge.schemas.errors import InputError
from sonoforge.schemas.exports import EXPORT_VERSION, ExportManifest
from sonoforge.tasks.export.bundle import Bundle, ExportFormat
from sonoforge.warehouse.card import data_card
from sonoforge.warehouse.files import staged, write_text
from sonoforge.warehouse.releases import written_by
from sonoforge.warehouse.templating import render

MANIFEST = "export.json"
_MAX_MANIFEST_MB = 200


def check_vacant(target: Path, project_root: Path) -> None:
    for kept in ("releases", "store"):
        if target.is_relative_to(project_root / kept):
            raise InputError(f"{target} lies in {kept}/, which only builds write to. Choose another --out.")
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(
            f"{target} exists already, and is left as it is. Remove it, or choose another --out."
        )
    if target == Path.cwd().resolve():
        raise InputError(f"{target} is the working folder, which cannot be replaced. Choose another --out.")


def write_export(
    target: Path, bundle: Bundle, form: ExportFormat, manifest: ExportManifest, notes: Sequence[str]
) -> None:
    """Writes the folder under a temporary name. The final rename fails if `target` has gained a file."""
    with staged(target) as folder:
        folder.mkdir()
        # With links, an edit would change the release, and the files' dates would tell the clips' order.
        for name, clip in sorted(bundle.clips.items()):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(clip, folder / name)
        usage = form.write(bundle, folder)
        header = yaml.safe_dump(form.front_matter(bundle), sort_keys=False) if form.front_matter else None
        readme = render(
            "exports/README.md.jinja",
            header=header,
            bundle=bundle,
            manifest=manifest,
            usage=usage.strip(),
            notes=notes,
            card=None if bundle.hide_answers else _card(bundle),
        )
        write_text(folder / "README.md", readme)
        write_text(folder / MANIFEST, manifest.model_dump_json(indent=1) + "\n")
        if target.is_dir():
            target.rmdir()


def read_manifest(folder: Path) -> ExportManifest:
    path = folder / MANIFEST
    if path.stat().st_size > _MAX_MANIFEST_MB * 1e6:
        raise InputError(f"{path} is larger than the limit of {_MAX_MANIFEST_MB} MB. Get the export again.")
    try:
        fields = json.loads(path.read_bytes())
        if fields["format_version"] > EXPORT_VERSION:
            raise InputError(f"{path} was written by a newer sonoforge. Update sonoforge.")
        return ExportManifest.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        place = ".".join(map(str, fault["loc"]))
        raise InputError(f"{path}: {place}: {fault['msg']}. Get the export again.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not from sonoforge. Get the export again.") from error


def _card(bundle: Bundle) -> str:
    """The release's card without its YAML and its title, one level down."""
    manifest, questions, log, _ = bundle.public
    text = data_card(manifest, questions, log.sources, written_by(bundle.project.root, manifest.origin))
    body = re.split(r"^# .*\n", text, maxsplit=1, flags=re.MULTILINE)[-1]
    return re.sub(r"^#", "##", body, flags=re.MULTILINE).strip()
