from itertools import count

from fedledger import progress


def test_long_work_says_how_far_it_has_come_and_quick_work_says_nothing(monkeypatch):
    notices = []
    with progress.reporting_to(notices.append):
        assert list(progress.with_progress(range(5), "Rounds checked")) == [0, 1, 2, 3, 4] and not notices
        monkeypatch.setattr(progress.time, "monotonic", count().__next__)
        assert list(progress.with_progress(range(5), "Rounds checked")) == [0, 1, 2, 3, 4]
    assert [notice.message for notice in notices] == ["Rounds checked: 3 of 5."]
