. "$(dirname "$0")/common.sh"

enrol trainer "$1"
once rows python "$EXAMPLES/make_clinics.py" "$1" "$ROWS"
await "$BOARD/approved"
once join fedledger trainer join --task 1 --data "$ROWS"
fedledger trainer run
fedledger trainer withdraw
