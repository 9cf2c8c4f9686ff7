import os

import pytest

pytest.register_assert_rewrite("cases", "batch")
os.environ.pop("DEBUGINFOD_URLS", None)
