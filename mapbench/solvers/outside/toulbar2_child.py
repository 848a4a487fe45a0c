"""The script that runs toulbar2. Its options are process-wide, and its progress goes only to stdout."""

import json
import signal
import sys

READY = "mapbench: ready"
FINAL = "mapbench: final"


def main(path: str, settings_path: str) -> None:
    import pytoulbar2

    if hasattr(signal, "SIGPIPE"):
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Ends it once no one reads.
    with open(settings_path, encoding="utf-8") as file:
        settings = json.load(file)
    problem = pytoulbar2.CFN(verbose=0, **settings["constructor"])
    if problem.Option.vac:
        problem.Option.costThreshold = problem.Option.costThresholdPre = settings["vac_threshold"]
    try:
        problem.Read(path)
    except problem.Contradiction:
        print(f"\n{READY}\nNo solution in reading", flush=True)
        return
    for variable, label in enumerate(settings["start"]):
        problem.CFN.wcsp.setBestValue(variable, label)
    problem.CFN.timer(0)  # Sets no timer, but makes a signal end the search in good order.
    print(f"\n{READY}", flush=True)
    answer = problem.Solve(showSolutions=1)
    print(f"\n{FINAL}\n", *(answer[0] if answer else ()), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
