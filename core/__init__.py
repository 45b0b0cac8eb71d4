"""Cutline's Python API. Its names are listed in `__init__.pyi`, and each loads on first use.

from cutline.core import Costs, Study

study = Study(frame, target="churned")
print(study.decide(Costs(fn=600, fp=50, tp=50)))
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
