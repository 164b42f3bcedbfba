"""The same masks for clips whose crops may differ. What counts is where they lie in the finished clips."""

from collections.abc import Sequence

from sonoforge.schemas.media import ClipSpec, Rect
from sonoforge.tasks.media.text.masks import merged
from sonoforge.tasks.screening.gate.appearance import masks_shown

# About a pixel, as a share of a clip's side.
_TOLERANCE = 0.002


def with_joint_masks(specs: Sequence[ClipSpec]) -> list[ClipSpec]:
    """Each clip with the masks of all. None of its own gets smaller."""
    if have_same_masks(specs):
        return list(specs)
    if len({each.roi for each in specs}) == 1:
        masks = merged(dict.fromkeys(mask for each in specs for mask in each.masks))
        return [each.model_copy(update={"masks": masks}) for each in specs]
    joint = merged(mask for each in specs for mask in masks_shown(each))

    def completed(spec: ClipSpec) -> ClipSpec:
        lacking = [mask.within(spec.roi) for mask in joint if not _is_covered(mask, masks_shown(spec))]
        return spec.model_copy(update={"masks": merged([*spec.masks, *lacking])}) if lacking else spec

    return list(map(completed, specs))


def have_same_masks(specs: Sequence[ClipSpec]) -> bool:
    shown = list(map(masks_shown, specs))
    return all(_is_covered(mask, other) for own in shown for mask in own for other in shown)


def _is_covered(mask: Rect, by: Sequence[Rect]) -> bool:
    return any(
        max(
            each.x - mask.x,
            each.y - mask.y,
            mask.x + mask.w - each.x - each.w,
            mask.y + mask.h - each.y - each.h,
        )
        <= _TOLERANCE
        for each in by
    )
