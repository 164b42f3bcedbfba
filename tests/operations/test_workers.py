import threading
import time

from sonoforge.flows.runs import recorded
from sonoforge.flows.stages import per_source, sources_at_once
from sonoforge.schemas.settings import Settings
from sonoforge.schemas.work import Stage
from sonoforge.tasks.pipeline.build import Build
from tests.plain_flows import plain_flows
from tests.projects import list_source


def test_sources_that_wait_for_a_hosted_model_leave_the_workers_to_others(project, make_kit):
    for number in range(6):
        list_source(project, f"{number}.mp4")
    kit = make_kit(workers=2, calls={"concurrency": 4})
    all_asking, decoding, counts = threading.Barrier(6, timeout=60), [], []

    class Waiting(Build):
        def scenes(self, work):
            decoding.append(work)
            counts.append(len(decoding))
            time.sleep(0.05)
            decoding.remove(work)
            return work

        def events(self, work):
            all_asking.wait()
            return work

        clips = scenes

    with plain_flows(sources_at_once(kit.settings)), recorded(Waiting(kit)) as build:
        build.per_source = (Stage.SCENES, Stage.EVENTS, Stage.CLIPS)
        per_source()
    works = build.works.values()
    assert [(work.row, work.fault) for work in works] == [(row, None) for row in kit.project.sources]
    assert (len(counts), max(counts)) == (12, 2)


def test_with_local_models_no_more_sources_are_begun_than_there_are_workers():
    assert sources_at_once(Settings(workers=3)) == 3
