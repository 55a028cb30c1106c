"""A second verifier of bundles. It follows docs/bundle.md, and shares no code with fanseal's commands.

    python -m fanseal.verify BUNDLE --pub FILE

It is a command, and has nothing to import.
"""
