"""Monte Carlo studies of cross-validation: how should the data be split?

`__init__.pyi` lists the public interface. Each name is imported at first use, so that start-up is quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)

# These need scikit-learn, which `from cvdist import *` must not.
__all__ = [name for name in __all__ if name not in ("FirthLogistic", "ShrunkLogistic")]
