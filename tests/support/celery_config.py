"""Makes the workers that tests start register the tests' own jobs."""

imports = ["tests.support.jobs"]
