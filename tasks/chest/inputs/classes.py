"""The CXAS classes that are read, with their channels in its arrays."""

from sonoforge.schemas.names import plain

CHANNEL_COUNT = 159
LUNGS = RIGHT_LUNG, LEFT_LUNG = "right lung", "left lung"
HEART = "heart"
_ORDINALS = ("1st", "2nd", "3rd", *(f"{number}th" for number in range(4, 12)))
RIGHT_RIBS = tuple(f"posterior {nth} rib right" for nth in _ORDINALS)
VERTEBRAE = tuple(f"vertebrae T{number}" for number in range(1, 13))

_RIBS = [
    f"{part} {nth} rib {side}"
    for nth in reversed(_ORDINALS)
    for side in ("right", "left")
    for part in ("anterior", "posterior")
]
# Runs of neighbouring channels, by the first of each.
_RUNS = {
    2: "thoracic spine",
    11: ",".join(VERTEBRAE),
    28: "rib_cartilage,sternum",
    31: "clavicle left,clavicle right",
    34: "scapula left,scapula right,posterior 12th rib right,posterior 12th rib left",
    38: ",".join(_RIBS),
    105: "diaphragm,left hemidiaphragm,right hemidiaphragm",
    115: "cardiomediastinum,upper mediastinum,lower mediastinum,anterior mediastinum,middle mediastinum",
    120: "posterior mediastinum,heart,heart atrium left,heart atrium right,heart myocardium",
    125: "heart ventricle left,heart ventricle right,aorta,ascending aorta,descending aorta,aortic arch",
    131: "pulmonary artery,inferior vena cava,esophagus,lung,right lung,left lung",
    149: "lung lower lobe left,lung upper lobe left,lung lower lobe right,lung middle lobe right",
    153: "lung upper lobe right,trachea,tracheal bifurcation",
}
THORACIC = {
    name: channel for first, run in _RUNS.items() for channel, name in enumerate(run.split(","), first)
}
"""The 97 that a chest film is expected to show. They include all that the tasks need."""


_BY_PLAIN_NAME = {plain(name): name for name in THORACIC}


def class_of(stem: str) -> str | None:
    return _BY_PLAIN_NAME.get(plain(stem))
