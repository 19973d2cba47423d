from angry.cli import main

main()
