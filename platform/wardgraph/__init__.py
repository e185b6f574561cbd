"""ICU mortality risk on a graph. Open it with `connect()`, and pass it to the other functions.

The public names are listed in `__init__.pyi`. Each is imported at first use, so a query never waits for PyTorch.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
