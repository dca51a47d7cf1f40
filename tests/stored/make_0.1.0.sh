#!/usr/bin/env bash
# Made 0.1.0.tar.xz: what users of that release stored, beside what its commands printed about it.
# Run it with the `fedledger` and `python` of commit a3adab2 on PATH, and that commit's checkout as the argument.
set -euo pipefail
release=$(realpath "$1")
archive=$(dirname "$(realpath "$0")")/0.1.0.tar.xz
root=/tmp/fedledger-0.1.0
mkdir "$root" "$root/printed" && cd "$root"

PYTHONPATH=$release python - <<'PYTHON'
from tests.tables import only, patients

only("ill", patients(900)).to_csv("ill.csv", index=False)
only("days", patients(500)).to_csv("days.csv", index=False)
only("grade", patients(900)).to_csv("grade.csv", index=False)
patients(12, seed=50).to_csv("new.csv", index=False)
for seed, name in enumerate(["owner", "regulator", "clinic-1", "clinic-2", "clinic-3", "poisoner"], 1):
    rows = only("ill", patients(240, seed))
    rows["ill"] = rows.ill.map({"yes": "no", "no": "yes"}) if name == "poisoner" else rows.ill
    rows.to_csv(f"{name}.csv", index=False)
# Spellings whose reading decides which columns a public dataset commits to.
rows = patients(40).dropna().head(30)
rows = rows.assign(seen=[f"{13 + day % 15}.03.2020" for day in range(30)], share=[f"{n}%" for n in range(30)])
rows[["age", "seen", "share", "days"]].to_csv("public.csv", index=False, sep=";", decimal=",")
PYTHON
cat > own_model.py <<'PYTHON'
import pandas as pd
from torch import nn

loss = nn.functional.cross_entropy


def model():
    return nn.Sequential(nn.Linear(2, 4), nn.BatchNorm1d(4), nn.Tanh(), nn.Linear(4, 2))


def load(path):
    rows = pd.read_csv(path).dropna()
    inputs = (rows[["age", "dose"]] - [55, 0.002]) / [12, 0.0005]
    return inputs.to_numpy("float32"), (rows.ill == "yes").to_numpy("int64")
PYTHON

# A simulation's home, with a task of each family.
simulate() { fedledger simulate "${@:2}" --home simulation --json > "printed/simulation-$1.json"; }
simulate 1 ill.csv --label ill --rounds 7 --trainers 3 --hidden 8 --faulty flip --group ward
simulate 2 days.csv --label days --regression --model svm --rounds 2 --trainers 3 --verifiers 1
simulate 3 grade.csv --label grade --model linear --rounds 2 --trainers 3 --verifiers 1 --epsilon 8
for task in 1 2 3; do fedledger predict new.csv --task $task --home simulation --json > "printed/predict-$task.json"; done
fedledger auditor export simulation.zip --task 1 --home simulation

# A consortium of separate homes, in which nobody has withdrawn.
echo "the stored password" > password
export FEDLEDGER_PASSWORD_FILE=$root/password
trainers="clinic-1 clinic-2 clinic-3 poisoner"
for party in regulator owner lab $trainers; do fedledger keys new --home $party > $party.address; done
fedledger network up --home regulator --listen /ip4/127.0.0.1/tcp/14001 &
network=$!
until [ -s regulator/network.json ]; do sleep 1; done
fedledger network fund $(cat ./*.address) --home regulator
fedledger auditor deploy --home regulator --name Regulator --output consortium.json \
    --treasury 0x000000000000000000000000000000000000dEaD
fedledger auditor policy --home regulator --min-verifiers 1
fedledger coordinator register --home owner --name Owner --consortium consortium.json
fedledger verifier register --home lab --name Lab --consortium consortium.json
for party in $trainers; do fedledger trainer register --home $party --name $party --consortium consortium.json; done
fedledger auditor admit --home regulator $(cat ./*.address)

train() { # the task, its trainers, and the flags that name a custom model
    local running=()
    fedledger coordinator propose "task-$1.toml" --home owner "${@:3}"
    fedledger coordinator run --home owner & running+=($!)
    fedledger auditor approve --home regulator --task "$1" --data regulator.csv "${@:3}"
    fedledger auditor run --decide --home regulator & running+=($!)
    fedledger verifier join --home lab --task "$1" "${@:3}"
    fedledger verifier run --home lab & running+=($!)
    for party in $2; do
        fedledger trainer join --home "$party" --task "$1" --data "$party.csv" "${@:3}"
        fedledger trainer run --home "$party" & running+=($!)
    done
    wait "${running[@]}"
}
fedledger coordinator init owner.csv --label ill --model linear --rounds 4 --trainers 4 --verifiers 1 --output task-1.toml
train 1 "$trainers"
fedledger coordinator publish --home owner
fedledger predict new.csv --home regulator --json > printed/predict-consortium.json
fedledger auditor export consortium.zip --home regulator
fedledger coordinator init --code own_model.py --classes 2 --rounds 2 --verifiers 1 --output task-2.toml
train 2 "clinic-1 clinic-2 clinic-3" --code own_model.py
for party in owner lab $trainers; do fedledger status --task 1 --home $party --json > "printed/status-$party.json"; done
fedledger dataset put ill.csv --reader "$(cat lab.address)" --home regulator
fedledger dataset put public.csv --public --home regulator
fedledger dataset check 2 --home regulator --json > printed/dataset.json
kill $network && wait

find . \( -name '*.log' -o -name '*.lock' -o -name __pycache__ \) ! -path '*/datastore/*' -prune -exec rm -r {} +
tar --create --xz --owner=0 --group=0 --numeric-owner --file "$archive" .
rm -r "$root"
