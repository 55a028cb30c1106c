#!/bin/sh
# Prints each region's revenue in cents, highest first.
cat orders/*.csv |
  awk -F, '$1 != "id" { cents[$2] += $4 } END { for (region in cents) print region, cents[region] }' |
  sort -k2,2nr
