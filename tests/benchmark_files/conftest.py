import pytest

from sonoforge.tasks.audit.read import AuditFlags, read_benchmark
from tests.benchmark_files.layouts import save


@pytest.fixture
def read(tmp_path):
    def read(name, data, keys=None, **flags):
        return read_benchmark(save(tmp_path / name, data), AuditFlags(**flags), keys)

    return read
