"""Audio event detection as a library: no Django, no Celery."""
