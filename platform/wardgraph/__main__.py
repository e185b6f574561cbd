from wardgraph.cli import main

main()
