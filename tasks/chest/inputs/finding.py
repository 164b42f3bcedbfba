"""Finds collections of radiographs, and lists what is in one without opening a picture or a mask."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from sonoforge.schemas.chest import ChestCollection, Radiograph
from sonoforge.schemas.errors import InputError
from sonoforge.schemas.grouping import grouped
from sonoforge.schemas.sources import SourceError
from sonoforge.tasks.chest.inputs import chexmask
from sonoforge.tasks.chest.inputs.cxas import ARRAY_SUFFIXES, mask_files
from sonoforge.tasks.chest.inputs.listing import Listing, list_folder
from sonoforge.tasks.chest.inputs.names import LAYOUT_FOLDERS, Name, pair, parts_of
from sonoforge.tasks.chest.inputs.views import Fact, facts_about
from sonoforge.tasks.images.names import split_named

logger = logging.getLogger(__name__)

_LAYOUTS = (
    'Give a folder with CXAS masks (masks/NAME/"left lung.png" and so on, or masks/NAME.npy or .npz) and '
    "their images (images/NAME.png, .jpg or .dcm), or a CheXmask CSV file. docs/chest-measurements.md says "
    "how to get masks."
)


@dataclass
class _Item:
    name: Name
    masks: str = ""
    offset: int | None = None
    image: str | None = None
    problem: str | None = None


def find_collections(path: Path) -> list[Path]:
    """`path` itself, or the folders in it if each is a collection that needs nothing from the others."""
    path = path.absolute()
    listing = _listing(path)
    if path.is_file():
        return [path]
    masks = listing.masks + listing.chexmask
    return list(_collections(path, [each.split("/") for each in masks], listing, ""))


def read_collection(path: Path) -> ChestCollection:
    path = path.absolute()
    listing = _listing(path)
    folder = path.parent if path.is_file() else path
    for table in listing.unread_tables:
        logger.warning("%s is not read. If it gives views or patients, unpack it or save it as CSV.", table)
    items = _items(folder, listing)
    if not items:
        raise InputError(f"{path} has a CheXmask header, but no rows. Download the table again.")
    if path.is_dir():
        used = {item.image for item in items}
        advice = "has no masks. Segment it, or give its masks the name of the image."
        bare = (image for image in listing.images if image not in used)
        items += [_Item(parts_of(image), image=image, problem=f"{image} {advice}") for image in bare]
    facts = facts_about({item.name for item in items}, [folder / table for table in listing.tables])
    layouts = {"cxas_array" if name.lower().endswith(ARRAY_SUFFIXES) else "cxas" for name in listing.masks}
    return ChestCollection(
        layout="+".join(sorted(layouts | ({"chexmask"} if listing.chexmask else set()))),
        title=path.resolve().stem if path.is_file() else path.resolve().name,
        folder=str(folder),
        radiographs=tuple(_radiograph(name, item, facts.get(item.name, [])) for name, item in _named(items)),
    )


def files_of(collection: ChestCollection, radiograph: Radiograph) -> list[Path]:
    """The files that it is measured from. All rows of a CheXmask table share that one file."""
    folder = Path(collection.folder)
    files = [folder / radiograph.image] if radiograph.image else []
    if not radiograph.masks:
        return files
    masks = folder / radiograph.masks
    return files + (sorted(mask_files(masks).values()) if masks.is_dir() else [masks])


def _listing(path: Path) -> Listing:
    try:
        if not path.exists():
            raise InputError(f"{path} does not exist. {_LAYOUTS}")
        if path.is_dir():
            listing = list_folder(path)
        elif path.is_file() and chexmask.is_table(path):
            around = list_folder(path.parent)
            # Tables deeper down belong to other collections.
            tables = [table for table in around.tables if "/" not in table]
            listing = Listing(images=around.images, chexmask=[path.name], tables=tables)
        else:
            raise InputError(f"{path} is neither a folder nor a CheXmask table. {_LAYOUTS}")
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}. Check its rights.") from error
    if not listing.masks and not listing.chexmask:
        raise InputError(f"{path} holds no masks. {_LAYOUTS}")
    return listing


def _collections(folder: Path, masks: list[list[str]], listing: Listing, prefix: str) -> Iterator[Path]:
    inside = defaultdict(list)
    for first, *rest in masks:
        inside[first].append(rest)
    others = (
        each.removeprefix(prefix) for each in listing.images + listing.tables if each.startswith(prefix)
    )
    if (
        any(name.lower() in LAYOUT_FOLDERS or [] in rests for name, rests in inside.items())
        or any(other.partition("/")[0] not in inside for other in others)
        # Mostly a folder for each patient or study, which would be a line each in sources.csv.
        or len(inside) > 20
    ):
        yield folder
        return
    for name, rests in sorted(inside.items()):
        yield from _collections(folder / name, rests, listing, f"{prefix}{name}/")


def _items(folder: Path, listing: Listing) -> list[_Item]:
    """Folders and arrays come before tables, since they hold more classes."""
    images = grouped(listing.images, parts_of)
    sources = [
        [_Item(parts_of(folder.resolve().name if each == "." else each), each) for each in listing.masks]
    ]
    for table in listing.chexmask:
        try:
            rows = chexmask.entries(folder / table)
            sources.append(
                [_Item(parts_of(row.name), table, row.offset, problem=row.problem) for row in rows]
            )
        except SourceError as error:
            if not listing.masks and len(listing.chexmask) == 1:
                raise InputError(error.detail) from error
            sources.append([_Item((Path(table).name,), table, problem=error.detail)])
    for items in sources:
        pairs = pair({item.name for item in items}, images)
        for item in items:
            found = [image for name in pairs.get(item.name, ()) for image in images[name]]
            if len(found) == 1:
                item.image, item.name = found[0], max(item.name, parts_of(found[0]), key=len)
            elif found:
                choice = " or to ".join(found[:2])
                item.problem = (
                    f"The masks in {item.masks} may belong to {choice}. Move or rename one of them."
                )
    return [item for items in sources for item in items]


def _named(items: list[_Item]) -> Iterator[tuple[str, _Item]]:
    """By its stem where that is enough. A radiograph's second set of masks is listed, and not measured."""
    first: dict[str | Name, _Item] = {}
    for item in items:
        if (other := first.setdefault(item.image or item.name, item)) is not item:
            item.problem = item.problem or (
                f"{item.name[-1]} has masks in {other.masks}, and again in {item.masks}. "
                "The first are used. Remove the others."
            )
            # Its row of `sources` would otherwise have the uri and id of the one that is used.
            item.image = None
    stems = Counter(item.name[-1] for item in first.values())
    taken: set[str] = set()
    for item in items:
        name = unique = item.name[-1] if stems[item.name[-1]] == 1 else "/".join(item.name)
        repeat = 1
        while unique in taken:
            unique = f"{name}~{(repeat := repeat + 1)}"
        taken.add(unique)
        yield unique, item


def _radiograph(name: str, item: _Item, facts: list[Fact]) -> Radiograph:
    first: dict[str, Fact] = {}
    problem = item.problem
    for fact in facts:
        if (other := first.setdefault(fact.field, fact)).value != fact.value:
            problem = problem or (
                f'{fact.where}: the {fact.field} of {name} is "{fact.value}", but {other.where} has '
                f'"{other.value}". Correct one of them.'
            )
    values = {field: fact.value for field, fact in first.items()}
    if (split := first.get("split")) and not split_named(split.value):
        del values["split"]
        problem = problem or (
            f'{split.where}: "{split.value}" names no split. '
            "Write train, validation or test, or rename the column."
        )
    # CheXpert has no column for the patient.
    in_path = next((part for part in item.name[:-1] if re.fullmatch(r"patient\d+", part)), None)
    return Radiograph(
        image_id=name,
        image=item.image,
        masks=item.masks,
        offset=item.offset,
        view=values.get("view"),
        patient=values.get("patient", in_path),
        split=values.get("split"),
        problem=problem,
    )
