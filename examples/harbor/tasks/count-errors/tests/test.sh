#!/bin/bash
if echo 3 | diff - /app/count.txt >&2; then echo 1; else echo 0; fi >/logs/verifier/reward.txt
