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


# Names the folder of results. A runner takes it away, so that one that a test starts is not heard.
RESULTS = "TURBO_LOOPE_TESTS"
# The same folder, for pytest-xdist's workers. They report nothing, but do as they are asked.
FOR_WORKERS = "LOOPE_XDIST"


def can_report() -> bool:
    return os.access(os.environ.get(RESULTS, ""), os.W_OK)


class Watch:
    """What Loope asks of a runner."""

    def __init__(self, folder: str) -> None:
        import json

        with open(f"{folder}/watch.json", encoding="utf-8") as file:
            watch = json.load(file)
        self.pace: str = watch["pace"]
        self.only: set[str] = set(watch["names"])
        # The names of the files that have those tests.
        self.files: set[str] = set(watch["files"])
        # Another runner of the same command may have them all.
        self.may_find_none = bool(self.only) and self.pace == "stop_early"


def next_file(folder: str) -> int:
    """The files are numbered in the order in which their runners start."""
    number = len(os.listdir(folder))
    while True:
        try:
            return os.open(f"{folder}/{number}.lines", os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        except FileExistsError:
            number += 1


class Report:
    """One run of one runner."""

    def __init__(self, runner: str) -> None:
        import json

        self.folder = os.environ.pop(RESULTS)
        self.watch = Watch(self.folder)
        self.has_failures = False
        # Under one name, a subtest that failed before would hide one that fails now.
        self.has_failed_subtests = False
        # Tests may put others in the place of these.
        self.encode, self.write, self.pid = json.JSONEncoder().encode, os.write, os.getpid
        self.owner = self.pid()
        self.file = next_file(self.folder)
        self.say("begin", runner)

    def say(self, *words: str) -> None:
        self.has_failures |= words[0] == "failed"
        if self.pid() == self.owner:
            self.write(self.file, f"{self.encode(words)}\n".encode())

    def end(self, fails: bool, only_by_tests: bool) -> bool:
        """Returns whether the runner is to exit with 0 although it `fails`."""
        goes_on = fails and self.watch.pace == "go_on" and not self.has_failed_subtests
        how = "went_on" if only_by_tests and self.has_failures else "went_on_despite"
        self.say("end", how if goes_on else "as_is")
        os.close(self.file)
        os.environ[RESULTS] = self.folder
        return goes_on


def split(nodeid: str) -> tuple[str, str]:
    file, _, name = nodeid.partition("::")
    return file, name


class PytestSteering:
    """Has pytest, or a worker of pytest-xdist, do as Loope asks."""

    def __init__(self, folder: str) -> None:
        self.watch = Watch(folder)

    def pytest_configure(self, config: Any) -> None:
        """pytest-xdist reads these options before the session starts."""
        option = config.option
        if self.watch.pace == "go_on":
            option.maxfail, option.continue_on_collection_errors = 0, True
            option.stepwise = option.stepwise_skip = option.stepwise_reset = False
        elif self.watch.pace == "stop_early":
            option.maxfail = 1

    def pytest_sessionstart(self, session: Any) -> None:
        """A `conftest.py` may have set them since."""
        self.pytest_configure(session.config)

    def pytest_make_collect_report(self, collector: Any) -> Any:
        """Keeps pytest from importing a file that has none of the wanted tests."""
        from _pytest.nodes import File
        from _pytest.reports import CollectReport

        # Before pytest 8, a package is the file `__init__.py`.
        is_file = isinstance(collector, File) and type(collector).__name__ != "Package"
        if not (self.watch.only and is_file):
            return None
        # pytest fails if it does not find a test that the command names.
        is_named = any("::" in argument for argument in collector.config.args)
        if is_named or collector.nodeid.rpartition("/")[2] in self.watch.files:
            return None
        return CollectReport(collector.nodeid, "passed", None, [])

    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self.watch.only:
            items[:] = [item for item in items if split(item.nodeid)[1] in self.watch.only]


class PytestListener:
    def __init__(self) -> None:
        self.report: Report | None = None
        self.running: dict[str, str] = {}
        # For each running test that has subtests: whether one of them has passed.
        self.subtests_pass: dict[str, bool] = {}
        self.retried: set[str] = set()
        self.failed_reports = 0

    def pytest_load_initial_conftests(self, args: list[str]) -> None:
        if not {"-h", "--help", "-V", "-VV", "--version", "--markers"} & set(args):
            self.report = Report("pytest")

    def pytest_configure(self, config: Any) -> None:
        if self.report:
            self.report.say("in", str(getattr(config, "rootpath", None) or config.rootdir))
            if getattr(config.option, "dist", "no") != "no" and getattr(config.option, "tx", None):
                os.environ[FOR_WORKERS] = self.report.folder

    def pytest_collectreport(self, report: Any) -> None:
        if self.report and report.failed:
            self.failed_reports += 1
            self.report.say("failed", split(report.nodeid)[0], "")

    def pytest_runtest_logreport(self, report: Any) -> None:
        status = self.running.get(report.nodeid, "skipped")
        is_subtest = hasattr(report, "context")
        passes = report.passed and not hasattr(report, "wasxfail")
        if report.failed:
            self.failed_reports += 1
            status = "failed"
            if self.report and is_subtest:
                self.report.has_failed_subtests = True
        elif is_subtest:
            self.subtests_pass[report.nodeid] = passes or self.subtests_pass.get(
                report.nodeid, False
            )
        elif report.when == "call" and status != "failed":
            subtests_pass = self.subtests_pass.pop(report.nodeid, True)
            status = "passed" if passes and subtests_pass else "skipped"
        if report.outcome == "rerun":
            # pytest-rerunfailures tries the test again, and only its last try counts.
            self.retried.add(report.nodeid)
        elif report.when == "setup":
            self.retried.discard(report.nodeid)
        self.running[report.nodeid] = status
        if (
            report.when not in ("setup", "call")
            and self.report
            and report.nodeid not in self.retried
        ):
            is_doctest = str(report.location[2]).startswith("[doctest]")
            file, name = split(report.nodeid)
            self.report.say(status, file, name + " (doctest)" * is_doctest)
            del self.running[report.nodeid]

    def pytest_keyboard_interrupt(self) -> None:
        """Also called for `pytest.exit`, after which the run must not count as finished."""
        # pytest-xdist may stop at a failure before it hears of that test's teardown.
        for nodeid, status in self.running.items():
            if self.report and status == "failed" and nodeid not in self.retried:
                self.report.say(status, *split(nodeid))
        self.report = None

    def pytest_sessionfinish(self, session: Any) -> None:
        some_failed, none_found = session.exitstatus == 1, session.exitstatus == 5
        # pytest-cov counts a coverage that is too low as one more failure.
        only_by_tests = session.testsfailed <= self.failed_reports
        report, self.report = self.report, None
        if report is None:
            return
        os.environ.pop(FOR_WORKERS, None)
        goes_on = report.end(some_failed or none_found and bool(report.watch.only), only_by_tests)
        if goes_on or none_found and report.watch.may_find_none:
            session.exitstatus = 0


def watch_pytest(module: Any) -> None:
    get_config = module.get_config

    def with_plugin(*args: Any, **options: Any) -> Any:
        config = get_config(*args, **options)
        if can_report():
            config.pluginmanager.register(PytestSteering(os.environ[RESULTS]), "loope-steering")
            config.pluginmanager.register(PytestListener(), "loope")
        elif os.access(os.environ.get(FOR_WORKERS, ""), os.R_OK):
            steering = PytestSteering(os.environ.pop(FOR_WORKERS))
            config.pluginmanager.register(steering, "loope-steering")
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


def place_of(module: str) -> tuple[str, str]:
    """The folder from which `module` is imported, and its name there."""
    script = getattr(sys.modules.get(module), "__file__", None)
    if module == "__main__" and script:
        folder, file = os.path.split(os.path.realpath(script))
        return folder, os.path.splitext(file)[0]
    top = module.partition(".")[0]
    for folder in sys.path:
        if any(os.path.exists(os.path.join(folder, name)) for name in (top, f"{top}.py")):
            return os.path.realpath(folder), module
    return "", module


def leaves(suite: Any) -> Iterator[Any]:
    for test in suite:
        yield from leaves(test) if hasattr(test, "addTest") else [test]


def tell_of_unittest(report: Report, result: Any, passed: list[tuple[str, str]]) -> None:
    # Django's `--debug-sql` adds a third item to each entry.
    failures = [entry[0] for entry in result.failures + result.errors]
    report.has_failed_subtests = any(hasattr(test, "test_case") for test in failures)
    failed = set(map(name_of, failures + result.unexpectedSuccesses))
    skipped = {name_of(entry[0]) for entry in result.skipped + result.expectedFailures}
    places: dict[str, tuple[str, str]] = {}
    last_folder = None
    for status, names in ("passed", passed), ("failed", failed), ("skipped", skipped - failed):
        for module, name in names:
            if module not in places:
                places[module] = place_of(module)
            folder, group = places[module]
            if folder != last_folder:
                report.say("in", folder)
                last_folder = folder
            report.say(status, group, name)


def watch_unittest(module: Any) -> None:
    run = module.TextTestRunner.run

    def watched(runner: Any, suite: Any) -> Any:
        if not can_report():
            return run(runner, suite)
        report = Report("unittest")
        watch = report.watch
        if watch.pace != "as_is":
            runner.failfast = watch.pace == "stop_early"
            # Django's parallel suite has its own.
            if hasattr(suite, "failfast"):
                suite.failfast = runner.failfast
        if watch.only and type(suite).__module__ == "unittest.suite":
            wanted = watch.only | {""}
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
        try:
            tell_of_unittest(report, result, passed)
        except (AttributeError, LookupError, OSError, TypeError):
            # A result class of the project's own. Its runner is judged by its exit code.
            report.end(False, True)
            return result
        if watch.may_find_none:
            # Since Python 3.12, a run without tests exits with 5.
            result.testsRun = result.testsRun or 1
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
