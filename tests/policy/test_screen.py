import pytest

from tare.policy.screen import Live, Uncoloured, as_shown


@pytest.mark.parametrize(
    ("printed", "shown"),
    [
        ("plain\ttext\n\nmore\n", "plain\ttext\n\nmore\n"),
        ("\x1b[1;32mok\x1b[0m \x1b[38:5:1mno\x1b(B\x1b[m", "ok no"),
        ("a\r\nb\r\r\nc", "a\nb\nc"),
        ("1/300\r2/300\r300/300\ndone", "300/300\ndone"),
        ("a long line\rshort", "shortg line"),
        ("a long line\r\x1b[Kshort", "short"),
        ("a long line\x1b[2K\x1b[1Gshort", "short"),
        ("spin |\b/\b-\b\\\bok", "spin ok"),
        ("a 1%\nb 1%\n\x1b[2A\x1b[2Ka 9%\n\x1b[2Kb 9%\n", "a 9%\nb 9%\n"),
        ("keep\nx\ny\n\x1b[2F\x1b[Jz\n", "keep\nz\n"),
        ("\x1b]0;title\x07\x1b]8;;http://a\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("\x1b[?25lbusy\x1b[?25h\x07", "busy"),
        ("\x1b7one\x1b8two", "two"),
        ("error\n\x1b[H\x1b[2Jagain\n", "error\nagain\n"),
        ("cut off \x1b", "cut off "),
    ],
)
def test_output_is_as_a_terminal_shows_it(printed, shown):
    assert as_shown(printed) == shown


def test_a_few_bytes_cannot_ask_for_a_huge_screen():
    assert len(as_shown("\x1b[999999999999B\x1b[99999999999Cx")) < 1000


def test_a_match_that_grep_has_coloured_is_one_word_again():
    printed = "Zq8v\x1b[01;31m\x1b[KK2m\x1b[m\x1b[KPx7\r\n"
    for cut in range(len(printed) - 1):
        stream = Uncoloured()
        assert stream.feed(printed[:cut]) + stream.feed(printed[cut:], True) == "Zq8vK2mPx7\r\n"


def test_an_erase_after_a_return_in_an_earlier_piece_still_acts():
    stream = Uncoloured()
    assert as_shown(stream.feed("a long line\r") + stream.feed("short\x1b[K", True)) == "short"


def test_live_output_holds_no_code_wherever_it_is_divided():
    printed = "1%\r\x1b[2K\x1b[1GZq\x1b[K8v\x1b]8;;http://a\x1b\\K2\x1b(B\x1b[?25lm\x07\r\n"
    for cut in range(len(printed)):
        stream = Live()
        assert stream.feed(printed[:cut]) + stream.feed(printed[cut:], True) == "1%\r\rZq8vK2m\r\n"
