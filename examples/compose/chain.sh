. "$(dirname "$0")/common.sh"

fund_everyone() {
    await "$FEDLEDGER_HOME/network.json"
    await_all address "$PARTIES"
    fedledger network fund $(cat "$BOARD"/*.address)
    post funded yes
}

rm -f "$FEDLEDGER_HOME/network.json"
[ -s "$BOARD/funded" ] || fund_everyone &
exec fedledger network up --no-ipfs --rpc-host 0.0.0.0 --rpc-port 8545
