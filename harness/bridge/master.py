"""The Locust master's part: starts a Run with each test, and ends the test with the Run."""

import atexit
import os
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress

import gevent
from locust import User
from locust.env import Environment
from locust.rpc import Message
from locust.runners import Runner

from harness.base.errors import CannotStart, ExitCode
from harness.base.shipped import users_folders
from harness.bridge.classes import speaks_http, take_other_classes
from harness.bridge.exit_code import around, settle
from harness.bridge.fleet import LocustFleet
from harness.bridge.listeners import listeners
from harness.bridge.other_users import OtherUsersOfRun, check_other_users, own_hosts
from harness.bridge.outlet import read_launch, safe_output, to_cli, to_terminal
from harness.bridge.refusals import check_attributes, check_flags, check_listeners
from harness.bridge.relay import FROM_ENGINE
from harness.bridge.run_flags import check_shape, host_in_file, plain_flags
from harness.bridge.shape import ShapeOfRun
from harness.bridge.stats import merge_batch
from harness.bridge.worker_users import FROM_USERS, RequestCounter
from harness.config.overlay import apply_settings
from harness.config.scenario_rules import checked
from harness.config.settings import Settings, read_settings
from harness.formats.messages import Notice
from harness.master.run import Run
from harness.master.updates import NotStarted
from harness.outputs.endpoint import Endpoint
from harness.outputs.metrics import Reading, RunCollector
from harness.scenario import Timers

# Longer than any way of stopping a run takes.
STOP_S = 90.0
# Locust asks a shape for a tick every second.
SHAPE_END_S = 2.0


class Master:
    def __init__(
        self,
        environment: Environment,
        runner: Runner,
        table_base: type[User],
        counter: RequestCounter,
        web_flags: Sequence[str],
    ) -> None:
        assert environment.parsed_options is not None
        self.run: Run | None = None
        self._environment, self._runner, self._options = environment, runner, environment.parsed_options
        self._web_flags, self._counter = web_flags, counter
        self._others: OtherUsersOfRun | None = None
        self._shape: ShapeOfRun | None = None
        self._fleet: LocustFleet | None = None
        self._metrics: Endpoint | None = None
        self._launch = read_launch()
        self._exit_code: int | None = None
        self._left_early = False
        # The last to be registered is called first, so this one comes after the verdict has been printed.
        atexit.register(self._force_exit_code)
        self._tell = to_cli(self._launch, self._interrupt) if self._launch else to_terminal(self._options)
        self._attended = not (self._options.headless or self._launch)  # a person starts runs from the page
        self._quitting = False
        # A user's checks and behaviours may live beside their locustfile.
        sys.path += users_folders(environment.parsed_locustfiles or [])
        try:
            self._read_locustfile(table_base)
            settings = self._read_flags()
            self._preset_locust(settings)
            if settings.metrics_port is not None:
                self._metrics = Endpoint(RunCollector(self._reading), settings.bind, settings.metrics_port)
        except CannotStart as error:
            self._tell(NotStarted(str(error), ExitCode.CANNOT_START))
            # The second reaches the forked workers that connected during the first.
            runner.quit()
            runner.quit()
            sys.exit(ExitCode.CANNOT_START)
        self._listen()
        atexit.register(self._end_if_left_early)

    def _read_locustfile(self, table_base: type[User]) -> None:
        environment, options = self._environment, self._options
        if listeners.raised:
            raise CannotStart("an init listener of the locustfile raised")
        self._classes = classes = take_other_classes(environment, table_base)
        self._scenario = checked(classes.scenario)
        check_flags(options, bool(classes.others))
        check_attributes(classes.table, table_base, classes.others)
        check_listeners(environment, bool(classes.others) or speaks_http(classes.table))
        check_other_users(classes, options.tags, options.exclude_tags)

    def _read_flags(self) -> Settings:
        """Once only: a request to Locust's page can overwrite any of its options."""
        environment, options = self._environment, self._options
        self._flags = flags = (
            dict(self._launch.flags) if self._launch else plain_flags(options, self._web_flags)
        )
        if (host := host_in_file(environment, self._classes.table.host, flags)) is not None:
            flags["target"] = host
        if environment.shape_class is not None:
            check_shape(environment.shape_class, self._scenario, flags, options)
            self._shape = ShapeOfRun(environment.shape_class, self._runner, self._classes.table)
        settings = read_settings(flags, users_checks=True)
        self._target_in_file = settings.target if host else None
        return settings

    def _preset_locust(self, settings: Settings) -> None:
        scenario, options = apply_settings(self._scenario, settings, Timers()), self._options
        options.num_users = self._preset_users = scenario.first_tables
        options.spawn_rate = options.spawn_rate or options.num_users / max(scenario.ramp, 1.0)
        # Locust's timer would start before the bots have signed in. A shape may read it, and starts none.
        options.run_time = settings.duration if self._shape else None
        self._environment.host = self._preset_host = settings.target or ""

    def _listen(self) -> None:
        environment, events = self._environment, self._environment.events
        self._runner.register_message(FROM_ENGINE, self._receive)
        self._runner.register_message(FROM_USERS, self._receive_count)
        events.test_start.add_listener(self._start)
        around(events.test_stopping, environment, before=lambda: self._stop("Locust was stopped"))
        around(events.test_stop, environment)
        around(events.quitting, environment, before=self._before_exit, after=self._give_exit_code)
        around(events.quit, environment, after=self._exit)
        gevent.signal_handler(signal.SIGINT, self._interrupt, "it was interrupted")
        if self._shape is not None:  # Locust adds its own handler only when the shape has ended
            gevent.signal_handler(signal.SIGTERM, self._interrupt, "it was terminated")

    def _settings_now(self) -> Settings:
        flags = dict(self._flags)
        if self._environment.host not in (self._preset_host, None, ""):  # by a `test_start` listener
            flags["target"] = self._environment.host
        if self._attended:
            on_page = {flag: getattr(self._options, flag) for flag in self._web_flags}
            on_page |= {
                "target": self._environment.host,
                "duration": self._options.run_time or flags.get("duration"),
            }
            flags = {flag: str(it) if flag in on_page else it for flag, it in (flags | on_page).items() if it}
            if self._shape is None and self._runner.target_user_count != self._preset_users:
                flags["tables"] = str(self._runner.target_user_count)
        return read_settings(flags, users_checks=True)

    def _start(self, **_: object) -> None:
        if self.run is None or self.run.done.is_set():
            try:
                self.run = self._new_run(self._settings_now())
            except CannotStart as error:
                self.run = None  # or the last run's verdict would stand for this one
                self._tell(NotStarted(str(error), ExitCode.CANNOT_START))
                gevent.spawn_later(0.1, self._end_test)
                return
            if self._environment.web_ui is not None:  # the page's timer began before the bots signed in
                self._environment.web_ui._cancel_run_time_timer()
            gevent.spawn(self._execute, self.run)
        # Locust starts its users when this returns.
        self.run.playing.wait()
        if self._shape is not None:
            self._shape.begin(self.run)

    def _new_run(self, settings: Settings) -> Run:
        launch = self._launch
        self._fleet = LocustFleet(self._runner)
        # As in Locust, a host that is given for the run replaces those of the classes.
        given = settings.target not in (None, self._target_in_file)
        hosts = {} if given else own_hosts(self._classes, settings.allow_remote)
        self._others = OtherUsersOfRun(self._environment, self._classes, hosts, self._fleet, self._counter)
        if self.run is not None:  # the page starts another, which the last one's listeners must not decide
            self._environment.process_exit_code, listeners.raised = None, False
        return Run(
            self._scenario,
            settings,
            self._fleet,
            self._tell,
            command=settings.command(launch.scenario, launch.extra_flags)
            if launch
            else settings.command(self._options.locustfile),
            own_pids=[os.getpid(), launch.cli_pid] if launch else [os.getpid()],
            list_tables=not self._options.headless,
            on_batch=lambda batch: merge_batch(self._runner.stats, batch),
            others=self._others,
        )

    def _reading(self) -> Reading:
        if self.run is None or (recorder := self.run.recorder) is None:
            return Reading()
        live, wanted = not self.run.done.is_set(), self._runner.target_user_count
        return Reading(
            recorder.summary(), recorder.tally, live, wanted, recorder.usage.cpu_s, recorder.usage.rss_bytes
        )

    def _receive(self, msg: Message, **_: object) -> None:
        if self._fleet is not None and self.run is not None and not self.run.done.is_set():
            self._fleet.receive(msg)

    def _receive_count(self, msg: Message, **_: object) -> None:
        if self._others is not None:
            self._others.receive(msg)

    def _execute(self, run: Run) -> None:
        run.execute()
        end_given = run.settings.duration is not None or run.settings.hands is not None
        if self._shape and not (self._shape.ended or end_given or self._quitting or run.scenario.endless):
            run.warn(f"the scenario ended before {self._shape.name} did, so the rest of that was not played")
        if (shaping := self._runner.shape_greenlet) is not None:
            # It stops the test itself, and a second stop would fire each event again.
            shaping.join(SHAPE_END_S)
        gevent.sleep(0.05)  # lets a start that was waiting go on, so that there is a test to stop
        self._end_test()

    def _end_test(self) -> None:
        if self._attended and self._options.autoquit == -1:
            self._runner.stop()
        else:
            gevent.sleep(max(self._options.autoquit, 0))
            self._quit("the run is over")

    def _stop(self, reason: str) -> None:
        if self.run is not None:
            self.run.stop(reason)
            self.run.done.wait(STOP_S)

    def _interrupt(self, reason: str) -> None:
        if self._quitting and self._metrics is not None:
            self._metrics.hurry()
        self._quit(reason)

    def _quit(self, reason: str) -> None:
        if self._quitting:
            return
        self._quitting = True
        self._stop(reason)
        self._runner.quit()
        if self._environment.web_ui is not None:
            self._environment.web_ui.stop()
        if self.run is None:  # Locust may still be waiting for workers
            sys.exit(ExitCode.CANNOT_START)

    def _before_exit(self) -> None:
        self._quitting = True
        self._stop("it was terminated")
        if self.run is None and self._shape is not None and self._shape.why_no_run is not None:
            self._tell(NotStarted(self._shape.why_no_run, ExitCode.CANNOT_START))
        settle(self._environment, self.run)  # so that a listener can read the verdict

    def _give_exit_code(self) -> None:
        self._exit_code = settle(self._environment, self.run)
        if self._metrics is not None:
            if self.run is not None and self.run.recorder is not None:
                self._metrics.await_last_scrape(lambda text: self._tell(Notice(text)))
            self._metrics.close()

    def _exit(self) -> None:
        code = settle(self._environment, self.run)
        if self._options.json and code == ExitCode.PASS and (loss := safe_output().loss):
            # A program that reads half an answer must not be told that all went well.
            self._tell(Notice(f"some of the output was lost: {loss}"))
            code = ExitCode.CANNOT_START
        if code != self._exit_code:
            sys.exit(code)

    def _end_if_left_early(self) -> None:
        """Locust skips its shutdown if a task calls `sys.exit`, or if its workers never come."""
        if self._exit_code is None:
            self._left_early = self._quitting = True
            self._stop("the locustfile, or Locust, exited")
            self._exit_code = settle(self._environment, self.run)
            self._runner.quit()

    def _force_exit_code(self) -> None:
        if self._left_early and self._exit_code is not None:
            with suppress(OSError, ValueError):
                sys.stdout.flush()
            os._exit(self._exit_code)
