. "$(dirname "$0")/common.sh"

rm -f "$FEDLEDGER_HOME/network.json"
fedledger network up --no-chain --listen /ip4/0.0.0.0/tcp/4001 &
get_key auditor
await "$FEDLEDGER_HOME/network.json"
[ -s "$FEDLEDGER_HOME/consortium.json" ] || fedledger auditor deploy --name Auditor --treasury "$TREASURY" \
    --rpc-url "$RPC_URL" --ipfs-peer "$IPFS_PEER"
post consortium.json "$(cat "$FEDLEDGER_HOME/consortium.json")"

# A real auditor would first confirm each address with its organisation, and read the proposal.
await_all registered $((PARTIES - 1))
once admit fedledger auditor admit $(cat "$BOARD"/*.address)
post admitted yes
once rows python "$EXAMPLES/make_clinics.py" auditor "$ROWS"
await "$BOARD/proposed"
once approve fedledger auditor approve --task 1 --data "$ROWS"
post approved yes
fedledger auditor run --decide
wait
