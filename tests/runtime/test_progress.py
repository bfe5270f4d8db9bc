from earwitness.runtime import progress


def test_a_log_gets_the_time_left_early_and_then_now_and_then(monkeypatch, caplog):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    caplog.set_level("INFO", "earwitness")
    with progress.progress("Reading", 200) as advance:
        for _ in range(200):
            now += 1
            advance(1)
    assert caplog.messages[:3] == [
        "Reading (200)",
        "Reading: 10 of 200, about 3 min left",
        "Reading: 40 of 200, about 3 min left",
    ]
    assert caplog.messages[-1] == "Reading: 190 of 200, about 10 s left"
    assert len(caplog.messages) == 8


def test_a_slow_start_does_not_count_in_the_time_left(monkeypatch, caplog):
    now = 0
    monkeypatch.setattr(progress.time, "monotonic", lambda: now)
    caplog.set_level("INFO", "earwitness")
    with progress.progress("Reading", 50) as advance:
        for seconds in [600] + [1] * 9:
            now += seconds
            advance(1)
    assert caplog.messages[1:] == ["Reading: 6 of 50, about 44 s left"]
