"""Secrets in prompts and commands."""

import pytest

from takeback.basics.masking import mask


@pytest.mark.parametrize(
    "text",
    [
        "use sk-ant-api03-{}",
        "ghp_{}{}",
        "OPENAI_API_KEY={}",
        'export DB_PASSWORD="{} x"',
        '{{"client_secret": "{}"}}',
        "the password is {}",
        "postgres://admin:{}@db/shop",
        "curl -H 'Authorization: Bearer {}'",
        "curl -u admin:{} https://example.com",
        "mysql -u root -p{}",
        "deploy --token {}",
        "-----BEGIN RSA PRIVATE KEY-----\n{}",
    ],
)
def test_obvious_secrets_are_masked(text):
    secret = "Zq81xk29Lm03pw77"
    assert secret[:6] not in mask(text.format(secret, secret), 300)


def test_ordinary_prompts_are_not_masked():
    for text in (
        "fix the token refresh",
        "the key is missing",
        "passing tests: all",
        "mkdir -p a/b",
        "see task-list-for-next-release",
    ):
        assert mask(text, 300) == text


def test_prompts_are_masked_or_left_out_before_they_are_stored(w):
    w.turn("set API_KEY=abc123xyz", {"a": "a"})
    w.settings("record_prompts = false")
    w.turn("a private thought", {"b": "b"})
    assert "abc123xyz" not in w.stored_bytes() and "private thought" not in w.stored_bytes()
