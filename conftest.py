"""With RBMREC_NO_SKIPS set, a skipped test fails the run, in `tests` and in `book`."""

import os

import pytest


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("RBMREC_NO_SKIPS") and reporter and reporter.stats.get("skipped"):
        reporter.write_line("\nRBMREC_NO_SKIPS is set, so the skipped tests are failures.", red=True)
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED
