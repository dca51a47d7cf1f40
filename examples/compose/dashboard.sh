. "$(dirname "$0")/common.sh"

# A home with a consortium file and no key can read, and nothing else.
await "$BOARD/consortium.json"
cp "$BOARD/consortium.json" "$FEDLEDGER_HOME/"
exec fedledger auditor dashboard --host 0.0.0.0 --port 8780
