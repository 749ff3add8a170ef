from datetime import UTC, date, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from aedweb.feeds.addresses import FeedError, checked, is_public, may_be_private, with_login_of
from aedweb.feeds.documents import parse_feed, parse_moment
from aedweb.feeds.models import Entry
from aedweb.feeds.refresh import recognise
from tests.feeds.podcast_host import item, rss

BASE = "https://ann:secret@example.org/show/feed"


@pytest.mark.parametrize(
    "text",
    [
        "Mon, 08 Jan 2024 23:30:00 -0500",
        "Fri, 8 Jan 2024 23:30:00 EST",
        "Tues, 8 January 2024 11:30 PM EST",
        "8 Jan 24 20:30 PST",
        "2024-01-08T23:30:00-05:00",
        "Thurs 8 Jan 2024 23:30 est",
        "Mon, 8 Jan 2024 23:30:00 America/New_York",
        "Mon, 8 Jan 2024 20:30:00 Pacific Standard Time",
        "Mon, 8 Jan 2024 23:30:00 -0500 EST",
        "Mon Jan 08 2024 23:30:00 GMT-0500 (Eastern Standard Time)",
        "Mon Jan 8 23:30:00 EST 2024",
        "January, 8 2024 23:30 EST",
    ],
)
def test_a_date_is_the_publishers_own(text):
    moment = parse_moment(text)
    assert (moment.date(), moment) == (date(2024, 1, 8), datetime(2024, 1, 9, 4, 30, tzinfo=UTC))


@pytest.mark.parametrize(
    "text",
    ["", "soon", "10:00", "Monday", "Jan 2024", "8 Jan", "01/02/2024", "30 Feb 2024", "1 Jan 1970"],
)
def test_an_unreadable_or_ambiguous_date_stays_unknown(text):
    assert parse_moment(text) is None


@given(st.text("0123456789 :,/-+TZJanGM", max_size=30))
def test_no_date_crashes(text):
    moment = parse_moment(text)
    assert moment is None or moment.tzinfo


def test_an_untidy_feed_gives_plain_text_and_whole_addresses():
    notes = "<![CDATA[<p>One &amp; <b>two</b></p><script>x()</script><p>three</p>]]>"
    more = f"<description>{notes}</description><link>javascript:alert(1)</link>"
    head = '<itunes:image href="art.png"/><itunes:new-feed-url> /new </itunes:new-feed-url>'
    items = [item(1, address="a.mp3?x=1&y=2", more=more), item(2, address="file:///etc/hosts")]
    document = parse_feed(b"\n" + rss([*items, "<item><title>News</title></item>"], head), BASE)
    assert (document.title, document.language) == ("Tide & Time", "en")
    assert document.artwork == "https://example.org/show/art.png"
    assert document.new_address == "https://example.org/new"
    (episode,) = document.items
    assert episode.address == "https://example.org/show/a.mp3?x=1&y=2"
    assert (episode.description, episode.link) == ("One & two\nthree", "")


def test_titles_covers_and_notes_as_real_feeds_write_them():
    head = '<itunes:image href="/big.jpg"/><image><url>/logo.jpg</url></image>'
    notes = "<description><![CDATA[On XML<p><!ENTITY a>Bombs</p>]]></description>"
    feed = rss([item(1, more=notes)], head).replace(b"Episode", b"<![CDATA[It&#8217;s R&copy]]>")
    document = parse_feed(feed, BASE)
    (episode,) = document.items
    assert document.artwork == "https://example.org/big.jpg"
    assert (episode.title, episode.description) == ("It’s R&copy 1", "On XML\nBombs")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("Fun &#55357;&#56832; &#xD83D;&#xDE00;", "Fun 😀 😀"),
        ("<![CDATA[Fun &#55357;&#56832;]]>", "Fun 😀"),
        ("a &#55357; &#99999999; &#0; b", "a \ufffd \ufffd \ufffd b"),
        (f"a &#{'9' * 5000}; b", "a \ufffd b"),
        ("a <![ x", "a <![ x"),
        ("<![CDATA[a <![ x]]>", "a <![ x"),
        ("Q&A, 1 < 2 <3 caf&eacute;&nbsp;\0!", "Q&A, 1 < 2 <3 café !"),
        ("<p>One<br>two</b></div><p>three", "One\ntwo\nthree"),
        ("<a href='x>open", "<a href='x>open"),
        ("<![CDATA[never closed", "never closed"),
        ("<!-- never closed", "never closed"),
    ],
    ids=lambda text: ascii(text[:20]),
)
def test_bad_notes_cost_neither_their_episode_nor_the_next(written, read):
    chapters = "<psc:chapters><psc:chapter title='x'/></psc:chapters>"
    notes = [f"{chapters}<description>{x}</description>" for x in (written, "<![CDATA[Fine]]>")]
    items = parse_feed(rss([item(n, more=x) for n, x in enumerate(notes, 1)]), BASE).items
    assert [(x.title, x.description) for x in items] == [("Episode 1", read), ("Episode 2", "Fine")]


def test_each_field_is_taken_from_its_own_element():
    live = "<podcast:liveItem><title>Live</title><enclosure url='/live'/></podcast:liveItem>"
    posts = [
        "<title>Q&A</title><itunes:summary>Teaser</itunes:summary><enclosure url='/1'>"
        "<description>Short</description><content:encoded>The full notes</content:encoded>",
        "<title>第2回</title><enclosure url='/回\u3000b.mp3'/><pubDate>1 Jan 70 10:00</pubDate>",
        "<title/><i:title xmlns:i='http://www.itunes.com/DTDs/Podcast-1.0.dtd'>Moss</i:title>"
        "<media:group><media:content url='/3.mp4'/><media:content url='/3.mp3'/></media:group>",
        "<media:content url='/face?s=9' medium='image'/><media:content url='/face'/>",
        "<enclosure url='/photo.JPG'/>",
    ]
    # No item is closed.
    document = parse_feed(rss([f"<item>{x}" for x in posts], f"<image url='/a.png'/>{live}"), BASE)
    assert (document.title, document.artwork) == ("Tide & Time", "https://example.org/a.png")
    assert [(x.title, x.address[19:], x.aired[:10], x.description) for x in document.items] == [
        ("Q&A", "/1", "", "The full notes"),
        ("第2回", "/回%E3%80%80b.mp3", "1970-01-01", ""),
        ("Moss", "/3.mp3", "", ""),
    ]


@pytest.mark.parametrize(("written", "year"), [("38", 1938), ("69", 1969), ("05", 2005)])
def test_a_year_of_two_digits_is_in_the_past(written, year):
    assert parse_moment(f"Sun, 30 Oct {written} 20:00:00 EST").date() == date(year, 10, 30)


@pytest.mark.parametrize("label", ["utf-8", "iso-8859-1", "no-such"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_wrong_label_garbles_nothing(label, encoding):
    feed = f'<?xml version="1.0" encoding="{label}"?><rss><channel><title>Zoë’s</title>'
    assert parse_feed(feed.encode(encoding), BASE).title == "Zoë’s"


@pytest.mark.parametrize("content", [b"", b"\xff\xfe\0", rss(["<a>" * 5000, item(1)])], ids=len)
def test_what_cannot_be_read_is_the_feeds_error(content):
    with pytest.raises(FeedError):
        parse_feed(content, BASE)


def test_a_link_shows_no_token():
    file = "https://cdn.example.org/1.mp3?key=abc"
    page = "<link>https://example.org/e?p=2&amp;token=abc</link>"
    feed = rss([item(1, guid=file, address=file), item(2, more=page)])
    links = [x.link for x in parse_feed(feed, f"{BASE}?token=abc").items]
    assert links == ["", "https://example.org/e?p=2"]


def test_a_password_that_breaks_the_address_is_named_as_the_cause():
    with pytest.raises(FeedError, match="%2F"):
        checked("https://ann:pass/word@example.org/feed")


def test_guids_that_were_numbered_afresh_do_not_mislead():
    def listed(shift):
        return parse_feed(rss([item(n, guid=str(n + shift)) for n in (3, 2, 1)]), BASE).items

    known = listed(0)
    assert recognise(listed(1), known) == dict(enumerate(known))


def test_atom_in_another_encoding_is_read():
    atom = (
        '<?xml version="1.0" encoding="Shift_JIS"?><feed xmlns="http://www.w3.org/2005/Atom">'
        "<title>笑い</title><entry><title>一</title><updated>2024-01-08T01:00:00+09:00</updated>"
        '<link rel="enclosure" href="/1.m4a"/><link href="https://example.org/1"/></entry></feed>'
    )
    document = parse_feed(atom.encode("shift_jis"), BASE, "application/atom+xml")
    (episode,) = document.items
    assert (document.title, episode.aired) == ("笑い", "2024-01-08T01:00:00")
    assert episode.link == "https://example.org/1"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_entities_and_web_pages_are_refused(encoding):
    with pytest.raises(FeedError, match="entities"):
        parse_feed('<!DOCTYPE rss [<!ENTITY a "b">]><rss>&a;</rss>'.encode(encoding), BASE)
    with pytest.raises(FeedError, match="no RSS or Atom"):
        parse_feed("<html><title>Show</title></html>".encode(encoding), BASE)


@pytest.mark.parametrize("address", ["file:///a", "ftp://a/b", "http://", "http://a:b", "a.org/b"])
def test_only_http_is_fetched(address):
    with pytest.raises(FeedError, match="http://"):
        checked(address)


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "0.0.0.0", "10.0.0.1", "172.16.0.1", "192.168.0.1", "192.0.0.100"),
        *("169.254.0.1", "100.64.0.1", "224.0.0.1", "::1", "::", "fd00::1", "fe80::1%lo"),
        *("fec0::1", "ff0e::1", "5f00::1", "64:ff9b:1:a00:0:100:5db8:d822"),
    ],
)
def test_private_addresses_are_judged_without_connecting(address):
    assert not is_public(address)


@pytest.mark.parametrize(
    "form",
    ["::{}", "::ffff:{}", "::ffff:0:{}", "64:ff9b::{}", "64:ff9b:1::{}", "2002:{}::1"],
)
def test_an_address_that_embeds_another_is_judged_by_that(form):
    assert is_public(form.format("5db8:d822")) and not is_public(form.format("a00:1"))
    assert is_public("93.184.216.34") and is_public("2606:2800:220:1::1")


def test_a_listed_host_is_that_host_alone(settings):
    settings.FEED_PRIVATE_HOSTS = ["nas.lan", "box.lan:8080"]
    allowed = ["http://NAS.lan:9/", "http://box.lan:8080/"]
    others = ["http://box.lan/", "http://nas.lan@example.org/", "http://nas.lan.example.org/"]
    assert list(filter(may_be_private, allowed + others)) == allowed


def test_a_login_goes_to_its_own_server_alone():
    assert with_login_of(BASE, "https://example.org/a") == "https://ann:secret@example.org/a"
    for other in ("https://cdn.example.org/a", "http://example.org/a", "https://example.org:8/a"):
        assert with_login_of(BASE, other) == other


def episode(day, guid, title, address):
    moment = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(days=day)
    marks = {"guid": guid, "title": title, "address": f"https://a/{address}"}
    return Entry(**marks, published=moment, aired=str(moment.date()))


@given(st.sets(st.sampled_from(["guid", "title", "address"]), max_size=2), st.integers(2, 9))
def test_episodes_are_recognised_whichever_marks_change(changed, count):
    def listed(days, suffix):
        names = ("guid", "title", "address")
        return [episode(x, *(f"{x}{suffix * (name in changed)}" for name in names)) for x in days]

    known = listed(range(count), "")
    assert recognise(listed(range(count + 1), "new"), known) == dict(enumerate(known))


@pytest.mark.parametrize("listed", [1, 2, 7])
def test_a_title_and_an_address_used_again_are_a_new_episode(listed):
    def news(days):
        return [episode(x, str(x), f"News {x % listed}", f"{x % listed}.mp3") for x in days]

    assert len(recognise(news(range(1, listed + 1)), news(range(listed)))) == listed - 1
