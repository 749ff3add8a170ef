from typing import Any

from aedweb.management.base import AedwebCommand
from aedweb.recordings.models import Recording
from aedweb.search.index import update_index
from aedweb.search.models import Block, Indexed


class Command(AedwebCommand):
    help = "Make the search index again. The site may keep running."

    def handle(self, **options: Any) -> None:
        recordings = list(Recording.objects.only("pk"))
        for recording in recordings:
            Indexed.objects.filter(recording=recording).delete()
            Block.objects.filter(recording=recording).delete()
            update_index(recording)
        self.stdout.write(f"Recordings indexed: {len(recordings)}")
