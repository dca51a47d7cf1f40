from fedledger.cli.main import main

main()
