"""Time the optimality cover: each method on the small families, and the greedy one across Heidelberg.

The last table needs WAYLORE_DATA.
"""

import os
import time
from pathlib import Path

import numpy as np

import waylore as wl
from waylore.covers.optimality import optimality_cover
from waylore.energy.physics import edge_energy_wh
from waylore.experiments.instances import GENERATORS
