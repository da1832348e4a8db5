"""Sorts a locustfile's User classes into the one whose users are tables, and the others."""

from dataclasses import dataclass

from locust import FastHttpUser, HttpUser, User
from locust.env import Environment
from locust.user.task import filter_tasks_by_tags

from harness.base.errors import CannotStart
from harness.scenario import Scenario


@dataclass(frozen=True)
class UserClasses:
    table: type[User]
    scenario: Scenario
    others: list[type[User]]
    hosts: dict[str, str]  # of the others, as they were before a run gave each its server


def take_other_classes(environment: Environment, base: type[User]) -> UserClasses:
    """Leaves Locust only the TableUser, so that each of its users is a table, whatever else the file has."""
    classes = environment.user_classes
    tables = [it for it in classes if issubclass(it, base) and hasattr(it, "scenario")]
    if len(tables) != 1:
        raise CannotStart(f"a locustfile needs one TableUser with a scenario, not {len(tables)}")
    (table,) = tables
    others = [it for it in classes if not issubclass(table, it)]
    for user in others:
        if issubclass(user, base):
            raise CannotStart(f"{user.__name__} is a TableUser with no scenario: give it abstract = True")
    if environment.parsed_options is not None and environment.parsed_options.equal_weights:
        environment.assign_equal_weights()
    classes[:] = [table]
    # Tags would take the table's only task away. `keep_tagged_tasks` applies them to the others.
    environment._tasks_filtered = True
    hosts = {user.__name__: user.host for user in others if user.host}
    return UserClasses(table, getattr(table, "scenario"), others, hosts)  # noqa: B009


def speaks_http(user: type[User]) -> bool:
    return issubclass(user, HttpUser | FastHttpUser)


def keep_tagged_tasks(user: type[User], tags: list[str] | None, exclude_tags: list[str] | None) -> None:
    if tags or exclude_tags:
        filter_tasks_by_tags(user, set(tags) if tags else None, set(exclude_tags or ()))
