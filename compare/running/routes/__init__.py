"""How each kind of model is set against its PyMC twin. Only the exact side's public methods are claims.

``kinds`` holds each kind's two routes: one by algebra, and one by NUTS. The first leaves a ``Reference``, against
which ``shown`` holds every other number of the report.
"""
