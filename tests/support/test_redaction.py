import json

import pytest

from reflexion_agent.support.redaction import REDACTED, redact, remember

RANDOM = "q7Zt" + "X2mK9vB4" * 5


@pytest.mark.parametrize(
    "name", ["GEMINI_API_KEY", "HF_TOKEN", "DB_PASSWORD", "AWS_SECRET_ACCESS_KEY", "client_secret", "MY_API_KEY_PROD"]
)
def test_a_secret_variables_value_goes(name, monkeypatch):
    monkeypatch.setenv(name, "first-value-1")
    assert redact("a first-value-1 b") == f"a {REDACTED} b"
    monkeypatch.setenv(name, "second-value-2")
    assert redact("a second-value-2 b") == f"a {REDACTED} b"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("MAX_TOKENS", "1000000000000"),
        ("TOKENIZERS_PARALLELISM", "false-for-now-1"),
        ("MONKEY", "capuchin-no-7"),
        ("API_KEY_FILE", "keys/Gemini1.txt"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/account.json"),
        ("DB_PASSWORD", "password"),
        ("OPENAI_API_KEY", "ollama"),
        ("OPENAI_API_KEY", ""),
    ],
)
def test_other_values_stay(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    assert redact(f"a {value} b") == f"a {value} b"


def test_remembered_and_extra_secrets_go_whole_and_in_escaped_form():
    remember('pa"ss/word-93')
    assert redact(json.dumps(['pa"ss/word-93', "pa%22ss%2Fword-93"])) == json.dumps([REDACTED, REDACTED])
    assert redact("short-key-1-and-more", extra=["short-key-1", "short-key-1-and-more"]) == REDACTED


@pytest.mark.parametrize("prefix", ["sk-", "sk-ant-api03-", "sk-proj-", "AIza", "hf_", "gsk_", "ghp_", "xoxb-"])
def test_well_known_key_shapes_go_from_text_and_from_json(prefix):
    assert redact(f"key={prefix}{RANDOM}.") == f"key={REDACTED}."
    assert json.loads(redact(json.dumps(f"key:\n{prefix}{RANDOM}"))) == f"key:\n{REDACTED}"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("https://me:pass@9f2@example.org/a", "https://[redacted]@example.org/a"),
        ("https://me:password1@example.org/a", "https://[redacted]@example.org/a"),
        ("https://me:p@ss@example.org/a", "https://[redacted]@example.org/a"),
        (f"https://example.org/v1?alt=sse&key={RANDOM}&b=1", "https://example.org/v1?alt=sse&key=[redacted]&b=1"),
        (f"Authorization: Bearer {RANDOM}", "Authorization: Bearer [redacted]"),
    ],
)
def test_credentials_in_addresses_and_headers_go(text, expected):
    assert redact(text) == redact(expected) == expected


@pytest.mark.parametrize(
    "text",
    [
        "A risk-adjusted-return-on-capital model and a task-4f9c2b7e1d8a4c6f9e0b3a5d.",
        "See https://example.org/sk-learn-for-beginners-2024 and https://example.org/?key=climate-change-report",
        "The Bearer responsibilities-and-duties clause; token = next(tokens); password: required",
        '["http://example.org:80","me@example.org"] ssh://git@example.org/a https://example.org:8080/@me',
        "http://example.org:8080,me@example.org |http://example.org:80|me@example.org|",
        "postgresql://user:password@localhost/db redis://:<password>@host amqp://me:****@host",
        'f"mysql://{user}:{quote(word)}@{host}" https://${USER}:${WORD}@host "ftp://%s:%s@host"',
        "Bearer YOUR_ACCESS_TOKEN_HERE ?api_key=YOUR_API_KEY_HERE sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "Commit 9fceb02d0ae598e95dc970b74767f19372d61af8, id 123e4567-e89b-12d3-a456-426614174000, hf_hub_download",
    ],
)
def test_ordinary_text_is_unchanged(text):
    assert redact(text) == text
