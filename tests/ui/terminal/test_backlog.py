from kimi_tui.ui.terminal.backlog import ANSWER, REQUEST, Backlog


def answering():
    backlog = Backlog()
    assert backlog.add(10, 0) == REQUEST
    assert backlog.sift(f"a{ANSWER}b", 0) == "ab"
    return backlog


def test_frames_wait_for_the_answer_but_an_echo_does_not():
    backlog = answering()
    assert backlog.add(2000, 1) == REQUEST
    assert not backlog.has_room(1.5)
    backlog.note_input(1.5)
    assert backlog.has_room(1.5)
    assert not backlog.has_room(1.7)
    backlog.sift(ANSWER, 1.8)
    assert backlog.has_room(1.8)


def test_a_lost_answer_does_not_stop_the_screen():
    backlog = answering()
    backlog.add(2000, 1)
    assert backlog.has_room(4)


def test_a_terminal_that_never_answers_gets_what_a_slow_link_carries():
    backlog, sent = Backlog(), 0
    for step in range(1000):
        if backlog.has_room(step / 100):
            backlog.add(5000, step / 100)
            sent += 5000
    assert 200_000 < sent < 10 * 256_000 / 8
