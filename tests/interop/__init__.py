"""Tests against real peers that are too heavy for the system tests. They need Java and Maven."""

import pytest

pytest.register_assert_rewrite("interop.harness.answers")
