from sayso_handlers.cli import main

main()
