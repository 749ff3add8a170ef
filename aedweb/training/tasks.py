from aedweb.jobs.registry import register
from aedweb.training.fitting import train

register("train", train)
