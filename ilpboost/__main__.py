from ilpboost.cli import main

main()
