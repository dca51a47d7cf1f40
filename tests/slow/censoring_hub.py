"""fedledger, but with a hub that takes one member's messages and passes none of them on."""

import sys

from fedledger.cli.main import main
from fedledger.hub.board import Board

victim, add = sys.argv.pop(1), Board.add
Board.add = lambda board, sender, message: sender == victim or add(board, sender, message)
main()
