import pytest
from msgspec import to_builtins

from benchmarks import costs
from tare.models.tokenizers import Tokenizers
from tare.runtime.scales import scales, usual_tiers
from tare.schema.config import Config
from tare.schema.errors import TareError
from tare.service.replaying import replay
from tare.service.wire.base import SessionRef
from tests.service.spending import read_files, wait, write_files


async def replayed(tare):
    return await replay(tare.app, SessionRef(session_id=tare.session))


@pytest.mark.parametrize("model", ["anthropic/claude-sonnet-5-6", "openai/gpt-6.2-sol"])
@pytest.mark.parametrize("prune", [True, False])
async def test_replay_arrives_at_what_was_billed(tare, fake, home, monkeypatch, model, prune):
    fake.configure(home, model, f"[context]\nprune = {str(prune).lower()}")
    write_files(tare.root, 25)
    for first in range(0, 25, 5):
        await read_files(tare, fake, range(first, first + 5), thinking="Next. " * 50)
    wait(monkeypatch, 2 * 3600)
    await read_files(tare, fake, [0, 24])
    entries, requests = len(tare.log.entries), list(fake.requests)

    result = await replayed(tare)

    prices = tare.app.bench.catalogue().facts(model).prices
    billed = sum(prices.input_cost(request.usage) for request in requests)
    assert (result.cost.pruned if prune else result.cost.full) == pytest.approx(billed, rel=0.03)
    assert result.cost.pruned < result.cost.full
    assert [call.reported for call in result.calls] == [it.usage.input for it in requests]
    assert (result.files.pruned >= 10, result.files.needed_again) == (True, 1)
    assert (result.cache is not None) == model.startswith("anthropic")
    assert max(map(len, result.text.splitlines())) <= 80
    assert (len(tare.log.entries), fake.requests) == (entries, requests)


async def test_the_hour_long_cache_wins_when_the_user_takes_breaks(tare, fake, home, monkeypatch):
    fake.configure(home, "auto")
    for _ in range(4):
        await tare.send("Keep these in mind. " + "Some words to fill the cache. " * 300)
        wait(monkeypatch, 600)
    result = await replayed(tare)
    assert result.cache.one_hour < result.cache.five_minutes == result.cost.pruned
    assert result.routing.routed == result.routing.balanced < result.routing.powerful


async def test_an_unpriced_model_has_no_costs(tare, fake, home):
    fake.configure(home, "local/small")
    await tare.send("Hello.")
    result = await replayed(tare)
    assert to_builtins(result)["cost"] == {"full": None, "pruned": None, "managed": None}
    assert "no prices" in result.text


async def test_a_session_without_calls_is_explained(tare):
    await tare.new()
    with pytest.raises(TareError, match="no calls"):
        await replayed(tare)


def test_a_provider_that_only_an_import_knows_is_unpriced(tmp_path):
    facts = scales(Config(), Tokenizers(tmp_path), "5m")("copilot/gpt-5.4").facts
    assert (facts.model, facts.prices, facts.tokenizer) == ("copilot/gpt-5.4", None, "o200k_base")


def test_the_policy_and_routing_hold_their_figures_on_the_recordings(recordings, tmp_path):
    loaded = costs.Recordings(recordings, Tokenizers(tmp_path))
    managed, routing = loaded.under(), {}
    assert all(0 < loaded.ratio({name: run}) <= 1 for name, run in managed.items())
    assert loaded.ratio(managed) <= 0.73
    assert costs.share_missed(managed) <= costs.MOST_MISSED
    for name, replayer in loaded.replayers.items():
        tiers, usual = (
            usual_tiers(costs.provider_of(loaded.entries[name])),
            replayer.on(loaded.short),
        )
        runs = {"powerful": usual.fixed(tiers["powerful"]), "routed": usual.routed(tiers)}
        routing[name] = costs.whole_costs(runs)
    assert 0 < costs.pooled(routing)["routed"] <= 0.65 * costs.pooled(routing)["powerful"]
