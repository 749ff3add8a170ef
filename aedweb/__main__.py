from aedweb.cli import main

main()
