import pytest
from msgspec.structs import replace

from tare.context.history import History
from tare.policy.replay.replayer import Replayer
from tare.policy.rules import Rules
from tare.schema import entries as e
from tests.context.story import Story, words

LINE = "the quick brown fox jumps over the lazy dog"
HELD = f"{words(20_000)}\n12\tsay {LINE} now\nuse parse_header, dumpRows\n{words(20_000)}"


def replayer(story, budget=200_000):
    return Replayer(History().plus(story.entries), lambda model: story.scale, budget)


def managed(story, budget=200_000):
    """With bare stubs, so that all of a pruned block is gone."""
    made = replayer(story, budget)
    return made.run(replace(made.default_policy(Rules(gists=False)), shortens=False))


def after_a_prune():
    story = Story()
    story.ask("Mind keep_this.")
    story.run(text=HELD)
    for _ in range(12):
        story.run(1500)
    story.answer()
    story.now += 7200
    story.ask()
    return story


@pytest.mark.parametrize(
    ("used", "counts"),
    [
        ("grep parse_header", (1, 1)),
        ("grep dumpRows", (1, 1)),
        (f"first\n  {LINE}\nlast", (1, 1)),
        (LINE[2:-2], (1, 1)),
        ("grep keep_this", (1, 0)),
        ("grep keep_this parse_header", (1, 1)),
        ("grep parse_headers", (0, 0)),
        ("a line that the model has made up by itself", (0, 0)),
    ],
)
def test_a_call_misses_if_only_the_full_history_held_what_it_uses(used, counts):
    story = after_a_prune()
    story.run(arguments={"command": used})
    run = managed(story)
    assert (run.using, run.missed) == counts


def test_a_miss_costs_a_further_call_and_the_blocks_return_on_every_later_call():
    costs = []
    for used in ("grep parse_header", "grep parse_nothing"):
        story = after_a_prune()
        story.run(arguments={"command": used})
        story.run(arguments={"command": "grep dumpRows"})
        run = managed(story)
        costs.append(run.input_cost)
        assert run.missed == 1
    # Both write the block once. The earlier miss also reads it in the next call.
    assert costs[0] - costs[1] == pytest.approx(40_000 * 0.3 / 1e6, rel=0.05)
    story = after_a_prune()
    story.run(arguments={"command": "grep parse_nothing"})
    story.run(arguments={"command": "grep dumpNone"})
    assert costs[1] - managed(story).input_cost > 40_000 * 3.75 / 1e6


def test_what_the_user_excluded_is_no_miss():
    story = after_a_prune()
    story.exclude("4")
    story.run(arguments={"command": "grep parse_header"})
    run = managed(story)
    assert (run.using, run.missed) == (0, 0)


def test_a_summary_is_charged_and_credited_only_with_its_ledger():
    story = Story()
    story.ask("Mind keep_this.")
    story.answer(e.Text(text=f"I like parse_header. {words(30_000)}"))
    story.ask()
    story.run(arguments={"command": "grep keep_this"})
    roomy, tight = managed(story), managed(story, 20_000)
    assert (tight.summaries, tight.missed, roomy.summaries) == (1, 0, 0)
    assert tight.input_cost > 30_000 * 3 / 1e6
    story.run(arguments={"command": "grep parse_header"})
    assert managed(story, 20_000).missed == 1


def test_a_rewind_past_the_policys_own_entries_is_followed():
    story = after_a_prune()
    story.run(arguments={"command": "grep parse_header"})
    story.add(e.Rewind(parent=2))
    story.run(arguments={"command": "grep dumpRows"})
    run = managed(story)
    assert (run.using, run.missed) == (1, 1)


def test_what_shortening_cut_is_a_miss_too():
    story = Story()
    story.ask()
    rows = [f"{words(n % 7 + 9)} {words(n % 3, 'x')}" for n in range(6000)]
    story.run(text="\n".join([*rows[:3000], "see parse_header", *rows[3000:]]))
    story.run(arguments={"command": "grep parse_header"})
    assert replayer(story).managed().missed == 1


def test_refreshes_are_charged_and_keep_the_cache():
    story = Story()
    story.ask(words(20_000))
    story.run()
    story.now += 700
    story.answer()
    made = replayer(story)
    run, read, write = made.managed(), 22_000 * 0.3 / 1e6, 22_000 * 3.75 / 1e6
    assert run.refreshes == 2
    assert made.full().input_cost == pytest.approx(2 * write, rel=0.01)
    assert run.input_cost == pytest.approx(write + 3 * read, rel=0.01)


def test_the_cost_so_far_does_not_depend_on_what_comes_later():
    story = after_a_prune()
    story.run(arguments={"command": "grep parse_header"})
    made, seen = replayer(story), []
    policy = made.default_policy()

    def watching(context, now):
        seen.append((context.marks[-1], now))
        return policy.prune(context, now)

    made.run(replace(policy, prune=watching))
    shorter, seen = seen, []
    story.now += 900
    age = [story.run(5000) for _ in range(9)]
    replayer(story).run(replace(policy, prune=watching))
    assert (seen[: len(shorter)], len(seen)) == (shorter, len(shorter) + len(age))
