"""The verifier's parts. bundle.read applies every rule; trust, timestamps and expected serve the command's flags."""
