"""A scheduled run's outcome as its webhook gets it."""

from sonoforge.schemas.operations import RunOutcome
from sonoforge.schemas.results import BuildResult, SourceNews
from sonoforge.schemas.tables import SourceEntry
from sonoforge.tasks.release.disclosure.fields import listed
from sonoforge.tasks.release.disclosure.settings import public_screening
from sonoforge.tasks.release.disclosure.sources import SourceNames
from sonoforge.warehouse.last_build import read_last_build
from sonoforge.warehouse.parquet import read_rows
from sonoforge.warehouse.project import Project

_SOURCES = ("failed_sources", "empty_sources", "partial_sources")


def public_outcome(outcome: RunOutcome, project: Project) -> RunOutcome:
    result = outcome.result and _result(outcome.result, project)
    return listed(outcome.model_copy(update={"result": result}))


def _result(result: BuildResult, project: Project) -> BuildResult:
    """Sources go by the names that they have in the release."""
    last, names = read_last_build(project.store), SourceNames(project)
    own = read_rows(last.folder(project.store) / "sources.parquet", SourceEntry) if last else ()
    named = names.of(project.kind, own)
    pairs = list(zip(own, named, strict=True))
    by_id = {each.source_id: each for each in named}
    categories = {was.category: now.category for was, now in pairs}
    uris = {was.uri: now.uri for was, now in pairs}
    changes: dict[str, object] = {
        field: tuple(by_id[each.source_id] for each in getattr(result, field)) for field in _SOURCES
    }
    changes["thin_categories"] = tuple(
        each.model_copy(update={"category": categories[each.category]}) for each in result.thin_categories
    )
    changes["screening"] = result.screening and public_screening(result.screening, project)
    if news := result.refresh:
        changes["refresh"] = SourceNews(
            **{kind: tuple(uris.get(uri, "unlisted") for uri in found) for kind, found in news}
        )
    return result.model_copy(update=changes)
