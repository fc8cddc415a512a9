"""The program that lays diagrams out. It reads a request a line, and answers each with a line.

A thread could not be stopped, and would hold up the screen while it ran.
"""

import faulthandler
import json
import sys

MAX_BYTES = 1 << 30


def main() -> None:
    # This timer needs neither the interpreter nor the parent, so it ends the process in any case.
    faulthandler.dump_traceback_later(float(sys.argv[1]), exit=True)
    if sys.platform == "linux":
        import resource

        if resource.getrlimit(resource.RLIMIT_AS)[0] == resource.RLIM_INFINITY:
            resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, MAX_BYTES))

    import termaid

    for request in sys.stdin:
        print(json.dumps(termaid.render(**json.loads(request))), flush=True)


if __name__ == "__main__":
    main()
