from langchain_reach.cli import main

main()
