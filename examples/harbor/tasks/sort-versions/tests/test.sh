#!/bin/bash
if diff /tests/expected.txt /app/sorted.txt >&2; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
