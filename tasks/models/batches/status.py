"""How many rounds and requests a project has taken, and what still waits."""

from sonoforge.schemas.batches import BatchStatus, FileStatus
from sonoforge.schemas.calls import ModelCall
from sonoforge.schemas.cost import total
from sonoforge.tasks.models.batches.records import BatchRecords, key_of, place_of
from sonoforge.warehouse.store import Store


def status_of(store: Store) -> BatchStatus:
    records = BatchRecords(store)
    files, submitted = records.files(), records.submitted()
    custom_ids = {custom_id for file in files for custom_id in file.custom_ids}
    unanswered = set(records.unanswered(custom_ids))
    keys = set(map(key_of, custom_ids))
    calls = (call for call in store.every("calls", ModelCall) if key_of(call.call_id) in keys)
    return BatchStatus(
        rounds=max((file.round for file in files), default=0),
        requests=len(custom_ids),
        waiting=records.waiting(),
        dollars=total(call.cost for call in calls if call.reply is not None),
        files=tuple(
            FileStatus(
                file=place_of(file),
                round=file.round,
                role=file.role,
                model=file.model.name,
                requests=len(file.custom_ids),
                answered=len(set(file.custom_ids) - unanswered),
                submitted=len(submitted.intersection(file.custom_ids)),
            )
            for file in files
        ),
    )
