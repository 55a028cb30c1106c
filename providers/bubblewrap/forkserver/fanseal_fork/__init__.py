"""A Python that has imported some installed libraries, and copies itself for each run.

    server       holds the libraries; is sent descriptors, and never reads from them
      parent     process 1 of a run's new namespaces; reports how the program ended
        program  the interpreter, going on from where its start was held up
"""

WORK = "/tmp/work"


class Unfit(Exception):
    """Says why the libraries must be imported by each run."""
