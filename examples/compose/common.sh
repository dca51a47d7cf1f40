# What every service of compose.yaml starts with. Each step can be repeated, so a restarted container resumes.
# FEDLEDGER_HOME is the service's own volume. BOARD is shared, and stands in for the post: addresses and invitations.
set -eu
export FEDLEDGER_PASSWORD_FILE="${FEDLEDGER_PASSWORD_FILE:-$FEDLEDGER_HOME/password}"
EXAMPLES="$(dirname "$0")/.."
ROWS="$FEDLEDGER_HOME/rows.csv"

await() { until [ -s "$1" ]; do sleep 0.5; done; }

post() { echo "$2" > "$BOARD/.$1" && mv "$BOARD/.$1" "$BOARD/$1"; }

# once NAME COMMAND...: runs the command unless it has succeeded before.
once() {
    marker="$FEDLEDGER_HOME/.done-$1"
    shift
    [ -e "$marker" ] || { "$@" && touch "$marker"; }
}

# get_key NAME: makes a key, and waits until the chain has funded it.
get_key() {
    [ -s "$FEDLEDGER_PASSWORD_FILE" ] || (umask 077 && head -c 24 /dev/urandom | base64 > "$FEDLEDGER_PASSWORD_FILE")
    [ -s "$FEDLEDGER_HOME/key.json" ] || fedledger keys new
    [ -s "$BOARD/$1.address" ] || post "$1.address" "$(fedledger keys show)"
    await "$BOARD/funded"
}

# enrol ROLE NAME
enrol() {
    get_key "$2"
    await "$BOARD/invited"
    once register fedledger "$1" register --invitation "$BOARD/invitations/$2.json"
}

# start_hub NAME
start_hub() {
    rm -f "$FEDLEDGER_HOME/network.json"
    fedledger network up --no-chain --hub-url "https://$1:8443" --listen /ip4/0.0.0.0/tcp/4001 &
    await "$FEDLEDGER_HOME/network.json"
}

# await_all KIND COUNT
await_all() { until [ "$(find "$BOARD" -name "[a-z]*.$1" | wc -l)" -ge "$2" ]; do sleep 0.5; done; }
