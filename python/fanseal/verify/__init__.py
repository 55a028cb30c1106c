"""A second verifier of bundles. It follows docs/bundle.md, and shares no code with fanseal's commands.

    python -m fanseal.verify BUNDLE --pub FILE
"""

from .bundle import Bundle, read
from .errors import BadInput, Damaged, NewerFormat

__all__ = ["BadInput", "Bundle", "Damaged", "NewerFormat", "read"]
