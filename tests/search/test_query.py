import pytest
from hypothesis import given
from hypothesis import strategies as st

from aedweb.search.query import Query, searchable


@pytest.mark.parametrize(
    ("typed", "text", "marked"),
    [
        ("art", "The party's art.", ["art"]),
        ("party", "The party’s over", ["party"]),
        ("don't", "I DON’T know", ["DON’T"]),
        ("cafe", "At the Café, a cafe\u0301", ["Café", "cafe\u0301"]),
        ("strasse lodz", "Straße in Łódź", ["Straße", "Łódź"]),
        ("“well yes”", "Well, yes! Well.", ["Well, yes"]),
        ('"open quo*', "an open quote", ["open quote"]),
        ("broad*", "abroad, broadcasting", ["broadcasting"]),
        ("東京", "京都から東京へ。", ["東京"]),
        ("「ガラス」", "カラスとｶﾞﾗｽ", ["ｶﾞﾗｽ"]),
        ("iphone", "新しいiPhoneです", ["iPhone"]),
        ("ไทย", "ภาษาไทยง่าย", ["ไทย"]),
        ("किताब", "यह किताबें, किताब", ["किताब"]),
        ("OR NEAR(a)", "near a, or", ["near a", "or"]),
    ],
)
def test_what_is_marked(typed, text, marked):
    query = Query.parse(typed)
    assert query.matches(searchable(text))
    assert query.marked(text)[1::2] == marked


@pytest.mark.parametrize(
    ("typed", "text"), [("art", "party's"), ('"a b"', "b a"), ("a b", "a"), ("*cast", "broadcast")]
)
def test_what_does_not_match(typed, text):
    assert not Query.parse(typed).matches(searchable(text))


def test_words_share_a_line_but_a_phrase_runs_on():
    text = "the boat\n\nit sank\nthe boat sank"
    assert Query.parse("boat sank").lines_in(text) == [(3, 3)]
    assert Query.parse('"boat it" sank').lines_in(text) == [(0, 2)]


@given(st.text(), st.text())
def test_marking_changes_no_text(typed, text):
    assert "".join(Query.parse(typed).marked(text)) == text


@given(st.text())
def test_a_text_is_found_by_its_own_words(text):
    words = searchable(text)
    assert Query.parse(f'"{words}"').matches(words)
