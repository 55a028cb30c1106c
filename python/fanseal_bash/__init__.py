"""The harness `fanseal-bash`. verifiers finds a harness by importing its ID as a top-level module."""

from fanseal.verifiers import BashHarness

__all__ = ["BashHarness"]
