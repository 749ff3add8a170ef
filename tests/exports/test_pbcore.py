from itertools import groupby

from lxml import etree

from aedweb.recordings.models import Recording
from tests.support.episodes import Editor, make_conversation

NAMESPACE = "http://www.pbcore.org/PBCore/PBCoreNamespace.html"
REQUIRED = ["pbcoreIdentifier", "pbcoreTitle", "pbcoreDescription"]


def names(element):
    return [name for name, _ in groupby(etree.QName(child).localname for child in element)]


def test_a_record_has_the_schemas_order_and_every_segment(logged_in):
    editor = Editor(logged_in, make_conversation())
    text = 'A & <b>"B"</b>\n]]>'
    Recording.objects.update(
        aired="2024-03-04T13:00:00",
        identifier="WX-42",
        description=f"{text}\x0b\uffff",
        rights=text,
        source="/srv/archive/a.wav",
    )
    editor.change("name-speaker", speaker="Speaker 1", name="Ann <Host>")
    editor.change("add-event", start=1, end=2.5, label="jingle")
    content = editor.client.get(editor.url("pbcore")).getvalue()
    record = etree.fromstring(content)
    assert record.tag == f"{{{NAMESPACE}}}pbcoreDescriptionDocument"
    later = ["pbcoreContributor", "pbcoreRightsSummary", "pbcoreInstantiation", "pbcorePart"]
    assert names(record) == ["pbcoreAssetDate", *REQUIRED, *later]
    assert [child.text for child in record[:2]] == ["2024-03-04T13:00:00", "WX-42"]
    assert record.findtext("{*}pbcoreDescription").strip() == text
    assert record.findtext("*/{*}rightsSummary") == text
    assert b"/srv" not in content
    parts = {part.get("partType"): part for part in record.findall("{*}pbcorePart")}
    assert {"Chapter", "speech", "laughter", "jingle"} <= parts.keys()
    assert all(names(part)[:3] == REQUIRED for part in parts.values())
    assert parts["jingle"].values() == ["jingle", "00:00:01.000", "00:00:02.500"]
    assert "Ann <Host>" in [x.text for x in record.iterfind("{*}pbcorePart/*/{*}contributor")]


def test_what_is_required_is_there_before_any_analysis(logged_in):
    recording = Recording.objects.create(title="A", size=1)
    response = logged_in.get(f"/api/recordings/{recording.pk}/exports/pbcore")
    record = etree.fromstring(response.getvalue())
    assert names(record) == [*REQUIRED, "pbcoreInstantiation"]
    assert names(record[-1])[:2] == ["instantiationIdentifier", "instantiationLocation"]
