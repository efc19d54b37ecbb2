from .data.groups import Groups as Groups
from .data.ratings import Ratings as Ratings
from .errors import InputError as InputError
from .evaluation.cross_validation import evaluate as evaluate
from .models.dlgr import DLGR as DLGR
from .models.group_rbm import GroupRBM as GroupRBM
from .models.neighborhood_rbm import NeighborhoodRBM as NeighborhoodRBM
from .models.one_class_rbm import OneClassRBM as OneClassRBM
from .models.ordinal_rbm import OrdinalRBM as OrdinalRBM
from .models.rating_rbm import HybridRBM as HybridRBM
from .models.rating_rbm import ItemRBM as ItemRBM
from .models.rating_rbm import UserRBM as UserRBM
from .models.registry import load as load

__version__: str
