from .errors import InputError as InputError
from .errors import NoRoute as NoRoute
from .errors import NoSolution as NoSolution
from .errors import WayloreError as WayloreError
from .roads.network import Network as Network
