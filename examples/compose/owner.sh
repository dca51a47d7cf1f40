. "$(dirname "$0")/common.sh"

enrol coordinator owner
once rows python "$EXAMPLES/make_clinics.py" owner "$ROWS"
once init fedledger coordinator init "$ROWS" --label diagnosis --trainers 4 --rounds 5 --output "$FEDLEDGER_HOME/task.toml"
await_all ready 3
once propose fedledger coordinator propose "$FEDLEDGER_HOME/task.toml"
fedledger coordinator run
fedledger coordinator publish
fedledger coordinator withdraw
