from tare.workspace.secrets import StreamRedactor, is_secret, redact


def test_files_that_usually_hold_secrets_are_known(root, home):
    names = ".env .ENV.local prod.env .env~ a/site.pem id_ed25519 .npmrc .aws/config secrets.yaml"
    assert [name for name in names.split() if not is_secret(root / name)] == []
    assert is_secret(home / "keys.json")


def test_templates_public_keys_and_source_files_are_not_secrets(root):
    names = ".env.example .env.local.sample id_rsa.pub secrets.py env.ts cacert.pem keys.json"
    assert [name for name in names.split() if is_secret(root / name)] == []


def test_redaction_takes_whole_keys_and_leaves_placeholders():
    keys = ["12345678", "12345678-long", "x", ""]
    assert redact("x 12345678-long 12345678", keys) == "x [redacted] [redacted]"


def test_a_key_is_redacted_wherever_a_stream_splits_it():
    text = "a sk-sk-12345678 b sk-1"
    for cut in range(len(text)):
        stream = StreamRedactor(["sk-12345678"])
        assert stream.feed(text[:cut]) + stream.feed(text[cut:], True) == "a sk-[redacted] b sk-1"
