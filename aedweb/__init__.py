"""The site: Django apps, the Celery worker and the `aedweb` command."""
