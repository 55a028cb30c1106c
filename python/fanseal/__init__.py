"""Run sweeps and studies in sandboxes, into a signed bundle that anyone can verify."""
