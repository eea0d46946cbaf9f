from judging.cli.main import main

main(prog_name="diffset")
