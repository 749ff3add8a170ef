from typing import Any

from django.core.management.base import BaseCommand

from aedweb.search.indexing import update_index
from aedweb.search.models import Block, Indexed
from aedweb.recordings.models import Recording


class Command(BaseCommand):
    help = "Make the search index again. The site may keep running."

    def handle(self, **options: Any) -> None:
        recordings = list(Recording.objects.only("pk"))
        for recording in recordings:
            Indexed.objects.filter(recording=recording).delete()
            Block.objects.filter(recording=recording).delete()
            update_index(recording)
        self.stdout.write(f"Recordings indexed: {len(recordings)}")
