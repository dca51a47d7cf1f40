. "$(dirname "$0")/common.sh"

enrol trainer "$1"
once rows python "$EXAMPLES/make_clinics.py" "$1" "$ROWS"
once join fedledger trainer join --task 1 --data "$ROWS" --wait
fedledger trainer run
fedledger trainer withdraw
