"""The Locust master's part: starts a Run with each test, and ends the test with the Run."""

import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import gevent
from locust.env import Environment
from locust.rpc import Message
from locust.runners import Runner

from harness.base.errors import CannotStart, ExitCode
from harness.bridge.fleet import LocustFleet
from harness.bridge.outlet import read_launch, to_cli, to_terminal
from harness.bridge.relay import FROM_ENGINE
from harness.bridge.stats import merge_batch
from harness.config.flags import typed_flags
from harness.config.scenario_rules import checked
from harness.config.settings import Settings, apply_settings, read_settings
from harness.formats.messages import Notice
from harness.master.run import Run
from harness.master.updates import NotStarted
from harness.outputs.endpoint import Endpoint
from harness.outputs.metrics import Reading, RunCollector
from harness.scenario import Scenario, Timers

# Longer than any way of stopping a run takes.
STOP_S = 90.0


class Master:
    def __init__(
        self,
        environment: Environment,
        runner: Runner,
        scenarios: Sequence[Scenario],
        web_flags: Sequence[str],
    ) -> None:
        assert environment.parsed_options is not None
        self.run: Run | None = None
        self._environment, self._runner, self._options = environment, runner, environment.parsed_options
        self._web_flags = web_flags
        self._fleet: LocustFleet | None = None
        self._metrics: Endpoint | None = None
        self._launch = read_launch()
        self._tell = (
            to_cli(self._launch, self._interrupt)
            if self._launch
            else to_terminal(environment, self._options.headless)
        )
        self._attended = not (self._options.headless or self._launch)  # a person starts runs from the page
        self._quitting = False
        # A user's checks and behaviours may live beside their locustfile.
        sys.path += [str(Path(path).absolute().parent) for path in environment.parsed_locustfiles or []]
        # Read once: a request to Locust's page can overwrite any of its options.
        self._flags = dict(self._launch.flags) if self._launch else self._plain_flags()
        try:
            if len(scenarios) != 1:
                raise CannotStart(f"a locustfile needs one TableUser with a scenario, not {len(scenarios)}")
            self._scenario = checked(scenarios[0])
            settings = read_settings(self._flags, users_checks=True)
            self._preset_locust(settings)
            if settings.metrics_port is not None:
                self._metrics = Endpoint(RunCollector(self._reading), settings.bind, settings.metrics_port)
        except CannotStart as error:
            self._tell(NotStarted(str(error), ExitCode.CANNOT_START))
            runner.quit()
            sys.exit(ExitCode.CANNOT_START)
        runner.register_message(FROM_ENGINE, self._receive)
        environment.events.test_start.add_listener(self._start)
        environment.events.test_stopping.add_listener(lambda **_: self._stop("Locust was stopped"))
        environment.events.quitting.add_listener(self._before_exit)
        gevent.signal_handler(signal.SIGINT, self._interrupt, "it was interrupted")

    def _plain_flags(self) -> dict[str, Any]:
        """Locust's own flags stand for ours."""
        options = self._options
        flags = {
            flag: value
            for flag, value in typed_flags(options).items()
            if value or flag not in self._web_flags
        }
        for flag, value in (
            ("target", options.host),
            ("tables", options.num_users),
            ("duration", options.run_time),
        ):
            if value is not None:
                flags.setdefault(flag, str(value))
        # Locust's timer would start before the bots have signed in.
        options.run_time = None
        return flags

    def _preset_locust(self, settings: Settings) -> None:
        scenario, options = apply_settings(self._scenario, settings, Timers()), self._options
        options.num_users = self._preset_users = scenario.first_tables
        options.spawn_rate = options.spawn_rate or options.num_users / max(scenario.ramp, 1.0)
        self._environment.host = settings.target or ""

    def _settings_now(self) -> Settings:
        flags = dict(self._flags)
        if self._attended:
            on_page = {flag: getattr(self._options, flag) for flag in self._web_flags}
            on_page |= {
                "target": self._environment.host,
                "duration": self._options.run_time or flags.get("duration"),
            }
            flags = {flag: str(it) if flag in on_page else it for flag, it in (flags | on_page).items() if it}
            if self._runner.target_user_count != self._preset_users:
                flags["tables"] = str(self._runner.target_user_count)
        return read_settings(flags, users_checks=True)

    def _start(self, **_: object) -> None:
        if self.run is None or self.run.done.is_set():
            try:
                self.run = self._new_run(self._settings_now())
            except CannotStart as error:
                self.run = None  # or the last run's verdict would stand for this one
                self._tell(NotStarted(str(error), ExitCode.CANNOT_START))
                gevent.spawn_later(0.1, self._runner.stop)
                return
            gevent.spawn(self._execute, self.run)
        # Locust starts its users when this returns.
        self.run.playing.wait()

    def _new_run(self, settings: Settings) -> Run:
        launch = self._launch
        self._fleet = LocustFleet(self._runner)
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

    def _execute(self, run: Run) -> None:
        run.execute()
        gevent.sleep(0.05)  # lets a start that was waiting go on, so that there is a test to stop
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

    def _before_exit(self, **_: object) -> None:
        self._quitting = True
        self._stop("it was terminated")
        self._environment.process_exit_code = int(self.run.exit_code if self.run else ExitCode.CANNOT_START)
        if self._metrics is not None:
            if self.run is not None and self.run.recorder is not None:
                self._metrics.await_last_scrape(lambda text: self._tell(Notice(text)))
            self._metrics.close()
