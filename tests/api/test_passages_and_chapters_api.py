from aedweb.jobs.models import Job, State
from tests.support.episodes import make_interview


def test_passages_come_near_the_length_that_is_asked_for(api, db):
    url = f"/api/recordings/{make_interview().pk}"
    assert api.get(f"{url}/hot-spots").json()["items"] == []
    assert api.post(f"{url}/passages?length=30").status_code == 204
    best = api.get(f"{url}/passages").json()["items"][0]
    assert 20 <= best["end"] - best["start"] < 40
    assert all(best[field] for field in ("id", "text", "speaker", "why"))
    assert api.post(f"{url}/passages?length=5").status_code == 422


def test_chapters_cover_the_recording(api, db):
    chapters = api.get(f"/api/recordings/{make_interview().pk}/chapters").json()["items"]
    assert (chapters[0]["start"], chapters[-1]["end"], chapters[0]["titled"]) == (0, 240, False)


def test_words_are_asked_for_again_and_a_failure_names_its_cause(api, db):
    recording = make_interview()
    url = f"/api/recordings/{recording.pk}"
    assert api.post(f"{url}/transcribe?again=true").status_code == 202
    assert recording.transcript_pieces.get().outdated
    Job.objects.filter(name="transcribe").update(state=State.FAILED, error="No model.")
    answer = api.get(url).json()
    assert (answer["words_state"], answer["error"]) == ("failed", "No model.")
