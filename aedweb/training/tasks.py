from aedweb.jobs.queue import register
from aedweb.training.fitting import train

register("train", train)
