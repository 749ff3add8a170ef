import pytest

from tests.feeds.podcast_host import PodcastHost


@pytest.fixture
def hosts(settings):
    """Makes servers on loopback, each listed as allowed."""
    settings.FEED_PRIVATE_HOSTS, made = [], []

    def make():
        made.append(host := PodcastHost())
        settings.FEED_PRIVATE_HOSTS.append(host.name)
        return host

    yield make
    for host in made:
        host.close()


@pytest.fixture
def host(hosts):
    return hosts()
