"""A worker does not keep the time limits of jobs that have ended."""

from types import SimpleNamespace

from kombu.asynchronous import Hub

from superloop.tasks import worker


def test_cancelled_timers_go_and_the_others_keep_their_order(monkeypatch):
    hub = Hub()
    monkeypatch.setattr(worker, "_consumers", [SimpleNamespace(hub=hub)])
    timers = {seconds: hub.call_later(seconds, print) for seconds in (500, 100, 400, 200, 300)}
    for seconds in (100, 400):
        timers.pop(seconds).cancel()
    worker.drop_cancelled_timers()
    assert [each.entry for each in hub.timer.queue] == [timers[seconds] for seconds in sorted(timers)]
    hub.close()
