"""Empties the database after a test that commits, more quickly than Django's flush."""

from django.db import connection, transaction

from aedweb.detectors.models import Detector

# No test changes these, and making them anew is most of what a flush costs.
KEPT_TABLES = {"auth_permission", "django_content_type"}


class FreshDatabase:
    """Remembers the database as its migrations left it. As after a flush, ids go on counting."""

    def __init__(self):
        tables = connection.introspection.django_table_names(only_existing=True)
        self.tables = sorted({*tables} - KEPT_TABLES)
        self.builtins = list(Detector.objects.values())

    def restore(self):
        # Foreign keys are checked at the commit, so the order is free.
        with transaction.atomic(), connection.cursor() as cursor:
            for table in self.tables:
                cursor.execute(f"DELETE FROM {connection.ops.quote_name(table)}")
            Detector.objects.bulk_create(Detector(**row | {"id": None}) for row in self.builtins)
