"""The stored copy of a URL's video, and what its site last said of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime, time, timedelta
from functools import partial
from typing import Literal

from pydantic import AwareDatetime

from sonoforge.schemas.progress import Progress
from sonoforge.schemas.record import Record, digest
from sonoforge.schemas.sources import PassingSourceError, SourceError, SourceReason
from sonoforge.schemas.work import SourceFault, Video
from sonoforge.tasks.core.addresses import canonical_url, is_signed, short_name
from sonoforge.tasks.media.decoding.probe import probe
from sonoforge.tasks.video.sources.access import download_settings, login_stamp
from sonoforge.tasks.video.sources.download import download, edition_in, look_up
from sonoforge.tasks.video.sources.refusals import GoneError, says_gone
from sonoforge.warehouse.files import checksum, remove
from sonoforge.warehouse.project import Project
from sonoforge.warehouse.store import Store

# Raise this when a download would give another result for the same address.
_DOWNLOADS_VERSION = 1
# Raise this when a refusal that was stored as final no longer is.
_REFUSALS_VERSION = 2
_MAY_BE_LIFTED = (SourceReason.REMOVED, SourceReason.PRIVATE, SourceReason.BLOCKED)
# Less than 24, since one nightly refresh can come to a video some hours earlier than the last did.
_ANOTHER_DAY = timedelta(hours=20)


class SiteStatus(Record):
    edition: str | None = None
    """The edition of the stored copy."""
    gone_since: AwareDatetime | None = None
    """When the site first said that the video is gone, if it has not shown it since."""
    withdrawal: SourceFault | None = None


class Recheck(Record):
    """What has changed at the site since the video was last checked."""

    kind: Literal["changed", "doubted", "withdrawn"]
    note: str | None = None


@dataclass(frozen=True)
class RemoteVideo:
    project: Project
    url: str
    progress: Progress

    def get(self) -> Video:
        """The stored video, which is downloaded if need be. A stored one costs no request."""
        store = self.project.store
        if (stored := self.stored()) is None:
            store.forget("downloads", self._key)
        elif self._status().withdrawal:
            if store.retry_failed:
                with suppress(SourceError):
                    self.recheck(lambda: None)
            if withdrawal := self._status().withdrawal:
                raise SourceError(withdrawal.reason, withdrawal.detail)
            stored = self.stored()
        return stored or self._first_download(store)

    def recheck(self, before_change: Callable[[], None]) -> Recheck | None:
        """Asks the site, and brings the store up to date.

        Raises SourceError, and the stored copy stays, if the answer is neither the video nor that it is gone.
        """
        stored, before = self.stored(), self._status()
        if stored is None:
            return self._ask_again(before_change)
        try:
            edition, origin = look_up(self.url, download_settings(self.project))
        except GoneError as error:
            return None if before.withdrawal else self._note_gone(error, before, before_change)
        if before.gone_since and not before.withdrawal:
            # The site has shown the video, even if its new edit then fails to arrive.
            self._put_status(SiteStatus(edition=before.edition))
        video = stored.model_copy(update={"origin": origin})
        if edition != before.edition:
            video, edition = self._download()
        has_changed = video != stored or before.withdrawal is not None
        if has_changed:
            before_change()
            self.project.store.put("downloads", self._key, video)
        self._put_status(SiteStatus(edition=edition))
        return Recheck(kind="changed") if has_changed else None

    def _note_gone(self, error: GoneError, before: SiteStatus, before_change: Callable[[], None]) -> Recheck:
        now = _now()
        # A time in the future comes from a clock that has since been set right.
        since = min(before.gone_since or now, now)
        next_date = datetime.combine(since.date() + timedelta(days=1), time.min, UTC)
        if now < (due := max(since + _ANOTHER_DAY, next_date)):
            self._put_status(SiteStatus(edition=before.edition, gone_since=since))
            return Recheck(
                kind="doubted",
                note=f"{error} It stays published for now, and is withdrawn if a refresh after "
                f"{due:%Y-%m-%d %H:%M} UTC finds the same.",
            )
        before_change()
        fault = SourceFault(reason=error.reason, detail=error.detail)
        self._put_status(SiteStatus(edition=before.edition, gone_since=since, withdrawal=fault))
        return Recheck(kind="withdrawn", note=f"{error} The site said so on {since:%Y-%m-%d} too.")

    def _ask_again(self, before_change: Callable[[], None]) -> Recheck | None:
        """Retries a video that its site refused from the start. One never tried is left to the build."""
        store = self.project.store
        store.forget("downloads", self._key)
        refusal = store.fault("downloads", self._key, self._limits())
        if refusal is None or refusal.reason not in _MAY_BE_LIFTED:
            return None
        try:
            look_up(self.url, download_settings(self.project))
            before_change()
            self._first_download(replace(store, retry_failed=True))
        except PassingSourceError:
            raise
        except SourceError:
            return None
        return Recheck(kind="changed")

    @property
    def _key(self) -> str:
        height = self.project.settings.downloads.max_height
        return digest("downloads", _DOWNLOADS_VERSION, canonical_url(self.url), height)

    def stored(self) -> Video | None:
        video = self.project.store.get("downloads", self._key, Video)
        return video if video and (self.project.root / video.path).exists() else None

    def _status(self) -> SiteStatus:
        status = self.project.store.get("standings", self._key, SiteStatus) or SiteStatus()
        # Format 1 has no `gone_since`, and withdrew a video also on refusals that pass.
        if status.withdrawal and not status.gone_since:
            is_clear = says_gone(status.withdrawal.detail) and not is_signed(self.url)
            return status if is_clear else SiteStatus(edition=status.edition)
        return status

    def _put_status(self, status: SiteStatus) -> None:
        self.project.store.put("standings", self._key, status)

    def _limits(self) -> object:
        """A stored refusal holds until this changes."""
        settings = download_settings(self.project)
        return settings, self.url, login_stamp(settings), _REFUSALS_VERSION

    def _first_download(self, store: Store) -> Video:
        def make() -> Video:
            video, edition = self._download()
            self._put_status(SiteStatus(edition=edition))
            return video

        return store.result("downloads", self._key, Video, make, limits=self._limits())

    def _download(self) -> tuple[Video, str]:
        store, root = self.project.store, self.project.root
        scratch, label = store.path("transfers", self._key, ""), f"  fetch {short_name(self.url)}"
        settings = download_settings(self.project)
        file, origin = download(self.url, scratch, settings, partial(self.progress, label))
        self.progress(label, 1, 1)
        try:
            info, sha256, edition = probe(file), checksum(file), edition_in(scratch)
            target = store.path("media", sha256, file.suffix)
            target.parent.mkdir(parents=True, exist_ok=True)
            file.replace(target)
        finally:
            remove(scratch)
        path = target.relative_to(root).as_posix()
        return Video(path=path, checksum=sha256, info=info, origin=origin), edition


def _now() -> datetime:
    return datetime.now(UTC)
