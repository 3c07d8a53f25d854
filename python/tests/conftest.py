import os

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _own_kernel_cache(tmp_path_factory):
    os.environ.setdefault("LANEFOLD_CACHE_DIR", str(tmp_path_factory.mktemp("kernels")))
