. "$(dirname "$0")/common.sh"

enrol verifier "$1"
await "$BOARD/approved"
once join fedledger verifier join --task 1
fedledger verifier run
fedledger verifier withdraw
