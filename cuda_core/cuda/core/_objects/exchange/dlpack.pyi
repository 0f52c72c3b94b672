# The rest is for Cython callers: see dlpack.pxd.
from typing import final

@final
class ImportedTensor: ...
