"""Waits that end as soon as they can, and are long enough for a loaded machine."""

import time
from concurrent.futures import Executor, Future

PATIENCE_S = 30


def until(condition):
    deadline_s = time.perf_counter() + PATIENCE_S
    while not (result := condition()):
        assert time.perf_counter() < deadline_s, "it never happened"
        time.sleep(0.02)
    return result


def first(messages, condition):
    deadline_s = time.perf_counter() + PATIENCE_S
    for message in messages:
        if condition(message):
            return message
        assert time.perf_counter() < deadline_s, "it never came"
    raise AssertionError("the messages ended")


class AtOnce(Executor):
    """Does the work before `submit` returns, for tests in simulated time."""

    def submit(self, work, /, *arguments):
        future = Future()
        try:
            future.set_result(work(*arguments))
        except Exception as error:
            future.set_exception(error)
        return future
