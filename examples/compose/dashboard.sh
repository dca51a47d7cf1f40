. "$(dirname "$0")/common.sh"

# The auditor gives this home its consortium file and its access to the hubs. With no key, it can only read.
await "$FEDLEDGER_HOME/consortium.json"
exec fedledger auditor dashboard --host 0.0.0.0 --port 8780
