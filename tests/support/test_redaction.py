import json

import pytest

from reflexion_agent.support.redaction import REDACTED, redact, redact_data, remember, remember_address

RANDOM = "q7Zt" + "X2mK9vB4" * 5


@pytest.mark.parametrize(
    "name",
    [
        "GEMINI_API_KEY",
        "HF_TOKEN",
        "SLACK_BOT_TOKEN",
        "DB_PASSWORD",
        "PGPASSWORD",
        "AWS_SECRET_ACCESS_KEY",
        "client_secret",
        "MY_API_KEY_PROD",
        "OPENAI_API_KEY_2",
        "OPENAI_KEY",
        "SENDGRID_KEY",
        "UNHEARD_OF_KEY",
        "GITHUB_TOKEN_RO",
        "OPENAI_API_KEY_WORK",
        "MYSQL_PWD",
        "REDIS_PASS",
    ],
)
def test_a_credentials_value_goes(name, monkeypatch):
    for value in (RANDOM, f"/{RANDOM}", "sk-7f3a9c01d2", "hunter42", "Summer2024!"):
        monkeypatch.setenv(name, value)
        assert redact(f"a {value} b") == f"a {REDACTED} b"


def test_a_passphrase_goes(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", "correct-horse-battery-staple")
    assert redact("correct-horse-battery-staple") == REDACTED


@pytest.mark.parametrize("name", ["POSTGRES_PASSWORD", "GROUP_KEY", "SHOP_TOKEN"])
@pytest.mark.parametrize(
    "value",
    ["my_project", "order_id_2", "createdAtDate", "/run/secrets/db_07ccb", "keys/shop.pem", "12345678", "user:4242"],
)
def test_a_value_that_could_be_text_stays_under_any_name(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    assert redact(f"cd {value}") == f"cd {value}"


@pytest.mark.parametrize(("written", "password"), [("Inv3nted-pw-77", "Inv3nted-pw-77"), ("p%40ss-w0rd", "p@ss-w0rd")])
def test_the_password_of_an_address_goes_by_itself_too(written, password, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", f"postgres://app:{written}@db/shop")
    assert redact(f"user=app password={password}") == f"user=app password={REDACTED}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("SORT_KEY", "created_at"),
        ("PARTITION_KEY", "customer_id"),
        ("CACHE_KEY", RANDOM),
        ("KEY", "order_number"),
        ("EOS_TOKEN", "<|endoftext|>"),
        ("NEXT_PAGE_TOKEN", RANDOM),
        ("FIRST_PASS", "spell_check"),
        ("MAX_TOKENS", "1000000000000"),
        ("TOKENIZERS_PARALLELISM", "false-for-now-1"),
        ("API_KEY_FILE", "keys/Gemini1.txt"),
        ("API_KEY_HEADER", "X-Api-Key"),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/account.json"),
        ("SHOP_URL", f"https://example.org/?token={RANDOM}"),
        ("DB_PASSWORD", "password"),
        ("OPENAI_API_KEY", "ollama"),
        ("OPENAI_API_KEY", ""),
    ],
)
def test_other_values_stay(name, value, monkeypatch):
    monkeypatch.setenv(name, value)
    assert redact(f"a {value} b") == f"a {value} b"


def test_a_remembered_secret_goes_whole_and_in_escaped_form():
    for secret in ('pa"ss/word-93', "short-key-1", "short-key-1-and-more"):
        remember(secret)
    assert redact(json.dumps(['pa"ss/word-93', "pa%22ss%2Fword-93"])) == json.dumps([REDACTED, REDACTED])
    assert redact("short-key-1-and-more") == REDACTED


def test_the_login_of_an_address_in_the_environment_goes_but_not_its_words(monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "postgres://shop_dev:shop_dev@db/shop_dev")
    assert redact("No postgres://shop_dev:shop_dev@db/shop_dev") == f"No postgres://{REDACTED}@db/shop_dev"


def test_the_credentials_in_a_models_address_go():
    address = "https://me:p@ss-71@example.org/v1?api-version=2024-10-21&key=in-the-query-5"
    remember_address(address)
    assert redact(address) == f"https://{REDACTED}@example.org/v1?api-version=2024-10-21&key={REDACTED}"


@pytest.mark.parametrize(
    "text",
    [
        f"https://example.org/reset?token={RANDOM}&key={RANDOM}",
        f"Authorization: Bearer {RANDOM}",
        f"sk-{RANDOM} hf_{RANDOM}",
        "postgresql://reader:s3cr3t-of-a-manual@localhost/db",
    ],
)
def test_nothing_is_guessed_from_what_a_text_looks_like(text):
    assert redact(text) == text


def test_data_keeps_its_shape_and_is_copied_only_if_it_holds_a_key(monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", RANDOM)
    data = {RANDOM: [(f"a {RANDOM}", 1), {RANDOM}], "plain": [None]}
    assert redact_data(data) == {REDACTED: [(f"a {REDACTED}", 1), {REDACTED}], "plain": [None]}
    assert RANDOM in data
    endless = ["text"]
    endless += [endless, endless]
    assert redact_data(endless) is endless
