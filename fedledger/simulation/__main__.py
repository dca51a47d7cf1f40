"""The launcher's process."""

import gc
import sys
from pathlib import Path

if __name__ == "__main__":
    gc.disable()  # imports leave no garbage, and looking for it takes a fifth of their time
    from fedledger.simulation.launcher import main

    main(Path(sys.argv[1]))
