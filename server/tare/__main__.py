from tare.cli.main import main

main()
