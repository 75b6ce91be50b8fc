import subprocess
import sys
import time
import tomllib

import pytest

from tare.config.checking import checked
from tare.models.catalogue import Catalogue
from tare.models.families import family_of
from tare.schema.errors import TareError
from tare.schema.events import Refused
from tare.schema.models import Prices, ServerFacts

SONNET, SMALL = "anthropic/claude-sonnet-5-6", "mine/small"
MINE = '[providers.mine]\nbase_url = "http://127.0.0.1:9/v1"\n'


@pytest.fixture
def catalogue(home):
    def make(toml="", **keys):
        return Catalogue(checked(tomllib.loads(toml)), keys, home / "cache")

    return make


def test_the_environment_beats_a_stored_key_and_both_are_secret(catalogue, monkeypatch):
    known = catalogue(MINE + 'api_key_env = "MINE_KEY"', anthropic="stored-key-71")
    assert known.endpoint("anthropic").key == "stored-key-71"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "exported-key-71\r\n")
    monkeypatch.setenv("MINE_KEY", "own-key-71")
    assert known.endpoint("anthropic").key == "exported-key-71"
    assert known.secrets == {"stored-key-71", "exported-key-71", "own-key-71"}
    assert {"MINE_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY"} <= known.key_variables


def test_a_provider_gets_no_other_providers_key_or_address(catalogue, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "for-openai")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:7/v1/")
    known = catalogue(MINE)
    endpoints = [known.endpoint(name) for name in known.providers()]
    assert [it.provider for it in endpoints if it.key] == ["openai"]
    assert [it.provider for it in endpoints if it.base_url.endswith(":7/v1")] == ["openai"]
    keyless = [it.provider for it in endpoints if not (it.needs_key or it.cloud)]
    assert keyless == ["ollama", "lmstudio", "vllm", "mine"]


@pytest.mark.parametrize(
    ("toml", "model", "said"),
    [
        ("", "claude-sonnet-5-6", "provider/model"),
        ("", "anthropic/", "provider/model"),
        ("", "antropic/claude", "Use one of anthropic, openai"),
        ("[providers.mine]", SMALL, r"base_url under \[providers.mine\]"),
        ('[providers.mine]\nbase_url = "http:///v1"', SMALL, "an address such as"),
        ('[providers.mine]\nbase_url = "http://host:port"', SMALL, "an address such as"),
    ],
)
def test_a_bad_name_or_address_is_explained(catalogue, toml, model, said):
    with pytest.raises(TareError, match=said):
        catalogue(toml).facts(model)


@pytest.mark.parametrize(
    ("name", "tokenizer", "binds", "minimum"),
    [
        ("claude-sonnet-4-20250514", "claude-3", False, 1024),
        ("claude-sonnet-4-5-20250929", "claude-3", False, 1024),
        ("claude-haiku-4-5", "claude-3", False, 4096),
        ("claude-opus-4-6", "claude-3", False, 4096),
        ("claude-opus-4-7", "claude-4.7", False, 2048),
        ("claude-opus-4-8", "claude-4.8", False, 1024),
        ("claude-sonnet-5", "claude-4.8", False, 1024),
        ("claude-opus-5", "claude-4.8", False, 512),
        ("claude-fable-5", "claude-4.8", False, 512),
        ("claude-fable-5-1", "claude-4.8", True, 512),
        ("claude-haiku-5-5", "claude-4.8", True, 512),
        ("claude-sonnet-5-6", "claude-4.8", True, 512),
        ("claude-epic-9", "claude-4.8", True, 512),
        ("a-gateways-alias", None, True, 0),
    ],
)
def test_each_claude_has_its_own_facts(catalogue, name, tokenizer, binds, minimum):
    facts = catalogue().facts(f"anthropic/{name}")
    assert (facts.tokenizer, facts.profile.binds, facts.cache_minimum) == (
        tokenizer,
        binds,
        minimum,
    )


@pytest.mark.parametrize(
    ("provider", "name", "plain", "price"),
    [
        ("bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5", 3.3),
        ("bedrock", "global.anthropic.claude-opus-5-6", "claude-opus-5-6", 4),
        ("bedrock", "eu.anthropic.claude-opus-4-6-v1", "claude-opus-4-6", 5.5),
        ("vertex", "claude-sonnet-4-5@20250929", "claude-sonnet-4-5", 3),
        ("vertex", "claude-sonnet-4@20250514", "claude-sonnet-4", 3),
        ("foundry", "claude-opus-5-6", "claude-opus-5-6", 4),
        ("azure", "gpt-6.2-sol", "gpt-6.2-sol", 2),
    ],
)
def test_a_clouds_spelling_finds_the_family_and_the_price(catalogue, provider, name, plain, price):
    assert family_of(name) is family_of(plain)
    known = catalogue(MINE.replace("mine", provider))
    assert known.facts(f"{provider}/{name}").prices.input == price


@pytest.mark.parametrize(
    ("url", "name", "quirks"),
    [
        ("https://api.mistral.ai/v1", "a-new-one", ("short-call-ids", "reply-after-results")),
        ("https://api.moonshot.ai/v1", "kimi-k3", ("deepseek", "kimi")),
        ("https://api.z.ai/api/paas/v4", "glm-5.2", ("deepseek",)),
        ("https://api.cerebras.ai/v1", "deepseek-v4-pro", ("reasoning-field",)),
        ("http://box:11434/v1", "qwen3:8b", ("reasoning-field",)),
        ("https://gate.example/v1", "us.openai.gpt-5.4", ("openai",)),
        ("https://gate.example/v1", "google/gemini-3.8-flash", ("gemini",)),
        ("https://gate.example/v1", "openai/gpt-oss-120b", ()),
        (
            "https://openrouter.ai/api/v1",
            "mistralai/devstral-small",
            ("openrouter", "short-call-ids", "reply-after-results"),
        ),
    ],
)
def test_a_dialect_follows_the_host_and_the_model(catalogue, url, name, quirks):
    known = catalogue(f'[providers.mine]\nbase_url = "{url}"')
    assert known.facts(f"mine/{name}").profile.quirks == quirks


def test_a_refusal_holds_for_that_effort_alone_and_for_a_week(catalogue, monkeypatch):
    catalogue().learn_refusal(catalogue().facts(SONNET, "max").profile, Refused("effort", ""))
    catalogue().learn(SONNET, ServerFacts(9000))
    assert catalogue().facts(SONNET, "max").profile.refused == ("effort",)
    assert catalogue().facts(SONNET, "high").profile.refused == ()
    later = time.time() + 8 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert catalogue().facts(SONNET, "max").profile.refused == ()


def test_a_server_is_asked_again_until_its_model_is_loaded(catalogue):
    known = catalogue(MINE)
    known.learn(SMALL, ServerFacts(65536, settled=False))
    assert known.needs_probe(SMALL)


def test_prices_follow_the_list_the_cache_setting_and_the_config(catalogue):
    assert catalogue().facts(SONNET).prices == Prices(2, 10, 0.1, 2.5)
    hour = catalogue('[context]\ncache = "1h"')
    assert hour.facts(SONNET).prices.cache_write == 4
    assert hour.facts(SONNET).profile.cache_seconds == 3600
    gpt = hour.facts("openai/gpt-6.2-sol")
    assert gpt.prices == Prices(2, 10, 0.1, 2.5, (272_000, Prices(4, 15, 0.2, 5)))
    assert gpt.profile.cache_seconds == 1800
    halved = catalogue(f'[models."{SONNET}"]\ninput_price = 1\ncache_read_price = 0')
    assert halved.facts(SONNET).prices == Prices(1, 10, 0, 1.25)
    own = catalogue(f'{MINE}[models."{SMALL}"]\ninput_price = 1\noutput_price = 3')
    assert own.facts(SMALL).prices == Prices(1, 3, 1, 1)


def test_a_hosted_server_is_priced_by_its_address_and_never_by_a_name_alone(catalogue):
    known = catalogue(MINE + '[providers.deep]\nbase_url = "https://api.deepseek.com/v1"')
    assert known.facts("deep/deepseek-chat").prices.input > 0
    assert known.facts("mine/claude-sonnet-5-6").prices is None
    assert known.facts("anthropic/claude-epic-9").prices is None


def test_a_warm_start_does_not_import_the_price_list(catalogue, home):
    catalogue().facts(SONNET)
    code = (
        "import sys, pathlib; from tare.models.catalogue import Catalogue, Config;"
        f"facts = Catalogue(Config(), {{}}, pathlib.Path(sys.argv[1])).facts({SONNET!r});"
        "print(facts.prices.input, 'genai_prices' in sys.modules)"
    )
    said = subprocess.check_output([sys.executable, "-c", code, home / "cache"], text=True)
    assert said.split() == ["2.0", "False"]


@pytest.mark.parametrize("damage", ["", "[1]", '{"a": 1', "\0\0"])
def test_damaged_cache_files_change_nothing(catalogue, home, damage):
    before = catalogue().facts(SONNET)
    for file in (*(home / "cache").iterdir(), home / "cache" / "servers.json"):
        file.write_text(damage)
    assert catalogue().facts(SONNET) == before


def test_a_server_is_asked_once_and_others_see_its_answer(catalogue):
    known, other = catalogue(MINE), catalogue(MINE, anthropic="key")
    assert not other.facts(SMALL).window_known
    assert not other.needs_probe(SONNET)
    known.learn(SMALL, ServerFacts(reached=False))
    assert known.needs_probe(SMALL)
    known.learn(SMALL, ServerFacts(8192, tools=False, alternates=True))
    assert not catalogue(MINE).needs_probe(SMALL)
    facts = other.facts(SMALL)
    assert (facts.window, facts.window_known, facts.profile.max_output) == (8192, True, 2048)
    assert (facts.profile.tools, facts.profile.alternates) == (False, True)
    chosen = catalogue(f'{MINE}[models."{SMALL}"]\ncontext_window = 4000\ntools = true')
    assert (chosen.facts(SMALL).window, chosen.facts(SMALL).profile.tools) == (4000, True)


def test_a_window_that_an_overflow_named_holds_for_a_day(catalogue, monkeypatch):
    catalogue().learn_window(SONNET, 200_000)
    assert catalogue().facts(SONNET).window == 200_000
    later = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    assert catalogue().facts(SONNET).window == 1_000_000


@pytest.mark.parametrize(
    ("toml", "keys", "tiers"),
    [
        ("", {}, None),
        (MINE, {}, None),
        (f'model = "{SMALL}"\n{MINE}', {"openai": "k"}, [SMALL] * 3),
        (f'{MINE}[models."{SMALL}"]', {"openai": "k"}, [SMALL] * 3),
        (f'{MINE}[router]\nfast = "{SMALL}"', {"openai": "k"}, [SMALL] * 3),
        (f'[router]\nfast = "{SMALL}"\npowerful = "{SONNET}"', {}, [SMALL, SONNET, SONNET]),
        (
            '[models."anthropic/claude-opus-5-6"]\ninput_price = 1',
            {"openai": "k", "anthropic": "k"},
            ["anthropic/claude-haiku-5-5", SONNET, "anthropic/claude-opus-5-6"],
        ),
    ],
)
def test_tiers_come_from_the_config_or_from_a_key(catalogue, toml, keys, tiers):
    known = catalogue(toml, **keys)
    assert known.tiers() == (
        tiers and dict(zip(("fast", "balanced", "powerful"), tiers, strict=True))
    )
    assert known.default_model() == (tiers[1] if tiers else SONNET)
    assert set(tiers or ()) <= set(known.choices())


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google", "openrouter"])
def test_default_tiers_are_priced_and_rise_in_price(catalogue, provider):
    known = catalogue(**{provider: "key"})
    assert known.choices() == list(known.tiers().values())
    fast, balanced, powerful = (known.facts(it).prices.input for it in known.choices())
    assert fast < balanced < powerful
