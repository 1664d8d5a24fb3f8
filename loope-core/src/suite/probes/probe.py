"""Reports the results of pytest and unittest to Loope. `read/lines.rs` has the format."""

from __future__ import annotations

import os
import sys

# Every Python that a check starts loads this, so it imports little before a runner begins.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from importlib.machinery import ModuleSpec
    from typing import Any


class Report:
    """One run of one runner."""

    def __init__(self, runner: str) -> None:
        import json
        import time

        # Without the variable, a runner that a test starts reports nothing.
        self.folder = os.environ.pop("LOOPE_TESTS")
        with open(f"{self.folder}/watch.json", encoding="utf-8") as file:
            watch = json.load(file)
        self.pace: str = watch["pace"]
        self.only: set[str] = set(watch["names"])
        self.has_failures = False
        # Under one name, a subtest that failed before would hide one that fails now.
        self.has_failed_subtests = False
        # Tests may put others in the place of these.
        self.encode, self.write, self.pid = json.JSONEncoder().encode, os.write, os.getpid
        self.owner = self.pid()
        path = f"{self.folder}/{self.owner}-{time.time_ns()}.lines"
        self.file = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
        self.say("begin", runner)

    def say(self, *words: str) -> None:
        self.has_failures |= words[0] == "failed"
        if self.pid() == self.owner:
            self.write(self.file, f"{self.encode(words)}\n".encode())

    def end(self, fails: bool, only_by_tests: bool) -> bool:
        """Returns whether the runner is to exit with 0 although it `fails`."""
        goes_on = fails and self.pace == "go_on" and not self.has_failed_subtests
        how = "went_on" if only_by_tests and self.has_failures else "went_on_despite"
        self.say("end", how if goes_on else "as_is")
        os.close(self.file)
        os.environ["LOOPE_TESTS"] = self.folder
        return goes_on


def split(nodeid: str) -> tuple[str, str]:
    file, _, name = nodeid.partition("::")
    return file, name


class PytestPlugin:
    def __init__(self) -> None:
        self.report: Report | None = None
        self.running: dict[str, str] = {}
        self.failed_reports = 0

    def pytest_load_initial_conftests(self, args: list[str]) -> None:
        if not {"-h", "--help", "-V", "--version", "--markers"} & set(args):
            self.report = Report("pytest")

    def pytest_sessionstart(self, session: Any) -> None:
        option = session.config.option
        if self.report and self.report.pace == "go_on":
            option.maxfail, option.continue_on_collection_errors = 0, True
        elif self.report and self.report.pace == "stop_early":
            option.maxfail = 1

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.report and self.report.only:
            items[:] = [item for item in items if split(item.nodeid)[1] in self.report.only]

    def pytest_collectreport(self, report: Any) -> None:
        if self.report and report.failed:
            self.failed_reports += 1
            self.report.say("failed", split(report.nodeid)[0], "")

    def pytest_runtest_logreport(self, report: Any) -> None:
        status = self.running.get(report.nodeid, "skipped")
        if report.failed:
            self.failed_reports += 1
            status = "failed"
            if self.report and hasattr(report, "context"):
                self.report.has_failed_subtests = True
        elif report.when == "call" and status != "failed":
            status = "passed" if report.passed and not hasattr(report, "wasxfail") else "skipped"
        self.running[report.nodeid] = status
        if report.when not in ("setup", "call") and self.report:
            is_doctest = str(report.location[2]).startswith("[doctest]")
            file, name = split(report.nodeid)
            self.report.say(status, file, name + " (doctest)" * is_doctest)
            del self.running[report.nodeid]

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for `pytest.exit`, after which the run must not count as finished."""
        self.report = None

    def pytest_sessionfinish(self, session: Any) -> None:
        some_failed, none_found = session.exitstatus == 1, session.exitstatus == 5
        # pytest-cov counts a coverage that is too low as one more failure.
        only_by_tests = session.testsfailed <= self.failed_reports
        report, self.report = self.report, None
        if report and report.end(some_failed or none_found and bool(report.only), only_by_tests):
            session.exitstatus = 0


def watch_pytest(module: Any) -> None:
    get_config = module.get_config

    def with_plugin(*args: Any, **options: Any) -> Any:
        config = get_config(*args, **options)
        if "LOOPE_TESTS" in os.environ:
            config.pluginmanager.register(PytestPlugin(), "loope")
        return config

    module.get_config = with_plugin


def name_of(test: Any) -> tuple[str, str]:
    """The name is empty for a module that cannot be loaded or set up."""
    test = getattr(test, "test_case", test)
    whole: str = test.id()
    module: str = type(test).__module__
    if module == "unittest.loader":
        return whole.split(".", 3)[-1], ""
    if module == "unittest.suite":
        fixture, _, owner = whole.rstrip(")").partition(" (")
        return owner.rpartition(".")[0] if fixture.endswith("Class") else owner, ""
    if module == "doctest":
        return module, f"{whole} (doctest)"
    return module, whole[len(module) + 1 :] if whole.startswith(f"{module}.") else whole


def leaves(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from leaves(test) if hasattr(test, "addTest") else [test]


def watch_unittest(module: Any) -> None:
    run = module.TextTestRunner.run

    def watched(runner: Any, suite: Any) -> Any:
        if "LOOPE_TESTS" not in os.environ:
            return run(runner, suite)
        report = Report("unittest")
        if report.pace != "as_is":
            runner.failfast = report.pace == "stop_early"
        if report.only and type(suite).__module__ == "unittest.suite":
            wanted = report.only | {""}
            suite = type(suite)(test for test in leaves(suite) if name_of(test)[1] in wanted)
        make_result = runner._makeResult
        passed: list[tuple[str, str]] = []

        def make_watched_result() -> Any:
            result = make_result()
            add = result.addSuccess

            def add_success(test: Any) -> None:
                passed.append(name_of(test))
                add(test)

            result.addSuccess = add_success
            return result

        runner._makeResult = make_watched_result
        result = run(runner, suite)
        runner._makeResult = make_result
        failures = [test for test, _ in result.failures + result.errors]
        report.has_failed_subtests = any(hasattr(test, "test_case") for test in failures)
        failed = set(map(name_of, failures))
        failed.update(map(name_of, result.unexpectedSuccesses))
        skipped = {name_of(test) for test, _ in result.skipped + result.expectedFailures}
        for status, names in ("passed", passed), ("failed", failed), ("skipped", skipped - failed):
            for name in names:
                report.say(status, *name)
        if report.end(not result.wasSuccessful(), True):
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
        return result

    module.TextTestRunner.run = watched


class AfterImport:
    """Calls a function with a module once that has been imported."""

    def __init__(self, watchers: dict[str, Callable[[Any], None]]) -> None:
        self.watchers = watchers

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self.watchers:
            return None
        from importlib.machinery import PathFinder, SourceFileLoader

        spec = PathFinder.find_spec(name, path)
        if spec is None or not isinstance(spec.loader, SourceFileLoader):
            return None
        loader: Any = spec.loader
        execute, watch = loader.exec_module, self.watchers.pop(name)

        def execute_and_watch(module: Any) -> None:
            execute(module)
            watch(module)

        loader.exec_module = execute_and_watch
        return spec


sys.meta_path.insert(
    0, AfterImport({"_pytest.config": watch_pytest, "unittest.runner": watch_unittest})
)
