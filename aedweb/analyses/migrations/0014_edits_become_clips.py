from django.db import migrations

UNEDITED = {"title": "", "starred": False, "dismissed": False, "trimmed": False, "added": False}


def make_clips(apps, schema_editor):
    spots = apps.get_model("analyses", "HotSpot").objects
    clips = apps.get_model("analyses", "Clip").objects
    for spot in list(spots.exclude(**UNEDITED).order_by("pk")):
        spot.clip = clips.create(
            recording_id=spot.recording_id,
            parts=[[spot.start, spot.end]],
            suggested=None if spot.added else _suggested(spot, spots),
            reason=spot.why,
            **{x: getattr(spot, x) for x in ("title", "starred", "dismissed", "kind", "score")},
        )
        spot.save(update_fields=["clip"])
    summaries = apps.get_model("analyses", "Summary").objects
    summaries.filter(recording__in=clips.values("recording")).update(stale=True)


def _suggested(spot, spots):
    if not (spot.trimmed and spot.anchor):
        return [spot.start, spot.end]
    if spot.detected:
        return spot.detected
    # The first release kept a detected hot spot in a row apart from its edit.
    start, end = spot.anchor
    apart = spots.filter(recording=spot.recording_id, anchor__isnull=True, **UNEDITED)
    edges = apart.filter(start__lt=end, end__gt=start).values_list("start", "end").first()
    return list(edges or (min(spot.start, start), end))


class Migration(migrations.Migration):
    dependencies = [("analyses", "0013_clips")]

    operations = [migrations.RunPython(make_clips)]
