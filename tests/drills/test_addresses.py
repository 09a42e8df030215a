"""Database URLs, and the passwords in them."""

from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cekfa import UsageError
from cekfa.core.secrets import hide_passwords
from cekfa.store.address import Address


@pytest.mark.parametrize("password", ["p@ss", "100%sure", "a/b?c#d:e", "ab%cd", "@@", "two words", "x%00"])
def test_a_pasted_password_is_read_whole(password):
    address = Address.parse(f"postgres://ann:{password}@db.example:6543/facts?sslmode=require")
    assert address.url == "postgresql://ann@db.example:6543/facts?sslmode=require"
    assert address.passwords == {"password": password}


@settings(derandomize=True, max_examples=100, database=None)
@given(st.text(st.characters(codec="utf-8", min_codepoint=1), min_size=1))
def test_any_encoded_password_is_decoded_and_left_out_of_the_url(password):
    encoded = quote(password, safe="")
    for url in (f"postgresql://ann:{encoded}@host/db", f"postgresql://ann@host/db?password={encoded}"):
        assert Address.parse(url) == Address("postgresql://ann@host/db", {"password": password})


def test_an_at_sign_in_an_option_or_a_user_name_is_no_separator():
    assert Address.parse("postgresql://host:5432/db?user=ann@cloud").passwords == {}
    assert Address.parse("postgresql://ann@cloud:pw@host/db").url == "postgresql://ann%40cloud@host/db"


@pytest.mark.parametrize(
    "url", ["", "mysql://ann:hunter2@host/db", "postgresql://ann:hunter2/db", "postgresql://h/db?hunter2=1"]
)
def test_a_wrong_url_is_refused_without_being_quoted(url):
    with pytest.raises(UsageError, match="must look like") as refusal:
        Address.parse(url)
    assert "hunter2" not in str(refusal.value)


def test_passwords_are_hidden_in_any_message():
    assert hide_passwords("no postgres://ann:p@ss@host/db here") == "no postgres://ann:***@host/db here"
    assert hide_passwords("host=h password='a b' user=u") == "host=h password=*** user=u"
    assert hide_passwords("see http://host:80/page") == "see http://host:80/page"
