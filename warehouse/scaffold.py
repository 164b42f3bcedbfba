"""Writes the files of a new project or category."""

from pathlib import Path

from sonoforge.schemas.catalog import Category
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.settings import Settings
from sonoforge.warehouse.files import write_text
from sonoforge.warehouse.project import SETTINGS_FILE, Project, check_name
from sonoforge.warehouse.secret import load_secret
from sonoforge.warehouse.templating import TEMPLATES, render


def write_project(root: Path, settings: Settings) -> None:
    """Writes a new project's files, and keeps any that is already there."""
    if root.exists() and not root.is_dir():
        raise InputError(f"{root} is a file. Name a folder for the project.")
    if (root / SETTINGS_FILE).exists():
        raise InputError(f"{root} is a project already. Edit its {SETTINGS_FILE}, or name another folder.")
    own = TEMPLATES / settings.kind
    files = {
        path.relative_to(own).as_posix(): path.read_text(encoding="utf-8") for path in own.rglob("*.yaml")
    }
    files["sources.csv"] = settings.kind.sources_header
    files[".gitignore"] = "/store/\n/warehouse.duckdb\n/reports/\n/exports/\n/batches/\n/private/\n"
    # Last, because it is what makes the folder a project.
    files[SETTINGS_FILE] = render(settings.kind.settings_template, settings=settings)
    for name, text in files.items():
        if not (root / name).exists():
            write_text(root / name, text)
    load_secret(root)


def write_category(project: Project, name: str, category: Category) -> Path:
    check_name(name, "The category name")
    path = project.root / "categories" / f"{name}.yaml"
    if name in project.categories:
        raise InputError(f'Category "{name}" exists already. Edit categories/{path.name} to change it.')
    write_text(path, render("category.yaml.jinja", category=category))
    return path
