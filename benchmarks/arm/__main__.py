import sys

from ...common.errors import FovealError
from .check import main

try:
    main()
except FovealError as error:
    sys.exit(f"Error: {error}")
