. "$(dirname "$0")/common.sh"

enrol verifier "$1"
if [ "${2:-}" = hub ]; then
    export FEDLEDGER_RPC_URL="$RPC_URL"
    start_hub "$1"
    once announce fedledger network announce
fi
post "$1.ready" yes
once join fedledger verifier join --task 1 --wait
fedledger verifier run
fedledger verifier withdraw
wait
