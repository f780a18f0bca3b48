from reflexion_agent.cli import main

main()
