. "$(dirname "$0")/common.sh"

get_key auditor
start_hub auditor
[ -s "$FEDLEDGER_HOME/consortium.json" ] || fedledger auditor deploy --name Auditor --treasury "$TREASURY" --rpc-url "$RPC_URL"
cp "$FEDLEDGER_HOME/access.json" "$FEDLEDGER_HOME/consortium.json" "$VIEWER/"
once invite fedledger auditor invite --folder "$BOARD/invitations" --owner owner \
    --verifier verifier-1 --verifier verifier-2 --verifier verifier-3 \
    --trainer clinic-1 --trainer clinic-2 --trainer clinic-3 --trainer clinic-4
post invited yes

# A real auditor would first read the proposal.
once rows python "$EXAMPLES/make_clinics.py" auditor "$ROWS"
once approve fedledger auditor approve --task 1 --data "$ROWS" --wait
fedledger auditor run --decide
wait
