#!/usr/bin/env python
from aedweb.cli import main

if __name__ == "__main__":
    main()
