"""PyMC models of the same setups, built from plain data and from nothing else.

``mcmc.models`` states each model as a PyMC user would, with bases, kernels and priors of its own. The other
modules compile, sample and evaluate them. No exact result seeds, initialises or preconditions a sampler here.
"""

import logging

# Nothing here uses a C compiler, so PyTensor 2's complaint that there is none would only alarm.
logging.getLogger("pytensor.configdefaults").addFilter(lambda record: "g++ not" not in record.getMessage())
