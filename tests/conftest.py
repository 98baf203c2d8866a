import os
from pathlib import Path

import pytest
from hypothesis import settings

# As in the command: idle XGBoost threads must not spin while other tests need the cores.
os.environ.setdefault("OMP_WAIT_POLICY", "passive")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# liblsl reads this once, and would otherwise look for streams all over the network.
os.environ["LSLAPICFG"] = str(Path(__file__).with_name("lsl_api.cfg"))

pytest_plugins = ["tests.fixtures"]

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def real_data():
    if "ICTAL_DATA" not in os.environ:
        pytest.skip("needs real EEG: set ICTAL_DATA to the folder that holds it")
    return Path(os.environ["ICTAL_DATA"])


@pytest.fixture(scope="session")
def run_ictal():
    """Call the command in this process. The result has `exit_code`, `stdout` and `stderr`."""
    import warnings

    from click.testing import CliRunner

    from ictal.cli.main import ictal
    from ictal.errors import IctalWarning

    def run(*arguments):
        with warnings.catch_warnings():
            warnings.simplefilter("always", IctalWarning)
            return CliRunner().invoke(ictal, [str(word) for word in arguments], catch_exceptions=False)

    return run
