"""Cleans the text that feeds have brought, and lets uploads join the show that listed them."""

from pathlib import PurePath

from django.db import migrations
from django.db.models import Value
from django.db.models.functions import Replace

from aedweb.common.forms import plain_text
from aedweb.feeds.addresses import Secrets
from aedweb.recordings.air_time import date_of, day_of


def clean(row, secrets, *names):
    """Whether anything was hidden."""
    hidden = {name: secrets.text(getattr(row, name)) for name in names}
    hidden |= {"link": secrets.link(row.link), "description": secrets.text(row.description)}
    hidden["title"] = secrets.text(row.title)[:255]
    if hasattr(row, "tags"):
        hidden["filename"] = hidden["filename"][:255]
        hidden["tags"] = {secrets.text(k): secrets.text(v) for k, v in row.tags.items()}
    changed = [name for name, value in hidden.items() if getattr(row, name) != value]
    vars(row).update(hidden)
    row.save(update_fields=changed)
    return bool(changed)


def tokens_in(link):
    """Unsubscribing forgot the addresses, so whatever looks like a token goes."""
    return Secrets(Secrets().with_file(link).keys)


def join_show(recording, entry):
    """Gives it what the feed knows, but for what a person chose."""
    name, tags = PurePath(recording.filename), recording.tags
    titles = (plain_text(name.stem), plain_text(tags.get("title", "")), "Untitled")
    days = [day_of(date_of(tags, path)) for path in (name, PurePath(recording.source))]
    if entry.title and recording.title in titles:
        recording.title = entry.title
    if entry.date and recording.date in (None, *days):
        recording.date = entry.date
    recording.show_id = recording.show_id or entry.show_id
    recording.link = recording.link or entry.link
    recording.description = recording.description or entry.description
    recording.save()


def hide_secrets(apps, schema_editor):
    Feed, Entry = (apps.get_model("feeds", name) for name in ("Feed", "Entry"))
    Recording, Job = apps.get_model("recordings", "Recording"), apps.get_model("jobs", "Job")
    Show, Indexed = apps.get_model("recordings", "Show"), apps.get_model("search", "Indexed")
    titles = {}

    def clean_recording(recording, secrets):
        title = recording.title
        if clean(recording, secrets, "filename"):
            titles[title] = recording.title
            Indexed.objects.filter(recording=recording).update(title="")

    feeds = {}
    for feed in Feed.objects.exclude(show=None).select_related("show"):
        secrets = feeds[feed.show_id] = Secrets.of_feed(feed.show.name, feed.address)
        if (name := secrets.text(feed.show.name)[:180]) != feed.show.name[:180]:
            taken = Show.objects.filter(name=name).exists()
            titles[feed.show.name] = name = f"{name} ({feed.pk})" if taken else name
            Show.objects.filter(pk=feed.show_id).update(name=name)
    for entry in Entry.objects.order_by("pk").iterator():
        secrets = feeds.get(entry.show_id) or tokens_in(entry.link)
        secrets, title = secrets.with_file(entry.address), entry.title
        clean(entry, secrets, "error")
        titles[title] = entry.title
        if recording := entry.recording:
            clean_recording(recording, secrets)
            # A download's source is a host's name.
            if not recording.source or "/" in recording.source:
                join_show(recording, entry)
    listed = Entry.objects.exclude(recording=None).values("recording")
    for recording in Recording.objects.exclude(pk__in=listed).exclude(link="", description=""):
        clean_recording(recording, tokens_in(recording.link))
    for old, new in titles.items():
        if old != new:
            jobs = Job.objects.filter(title__contains=old)
            jobs.update(title=Replace("title", Value(old), Value(new)))
    # The next check reads each feed whole, and so learns its title.
    Feed.objects.update(conditions={})


class Migration(migrations.Migration):
    dependencies = [
        ("feeds", "0002_pause_and_moves"),
        ("recordings", "0005_extra_voices"),
        ("search", "0002_summary_knows_transcribed"),
    ]

    # It needs a recording's day.
    run_before = [("recordings", "0009_air_time")]

    operations = [migrations.RunPython(hide_secrets, migrations.RunPython.noop)]
