from daseg.study.request import merged_request
from daseg.study.runner import Runner


def test_adapting_online_is_counted(run, monkeypatch):
    monkeypatch.setattr("daseg.study.estimate._seconds_per_pixel", lambda job, device: 1.0)
    runner = Runner.open(None, None, "cpu", 1, None)

    def estimate(method):
        return runner.estimate([runner.plan(merged_request({"method": method, "source": "home", "targets": "away"}))])

    assert estimate("tent") > estimate("adabn") > estimate("source-only")
