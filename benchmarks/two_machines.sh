#!/usr/bin/env bash
# Trains across two network namespaces, as two machines with no shared folder. Needs root and iproute2.
#   bash benchmarks/two_machines.sh CORPUS OUTPUT_DIR [flags of train.py]
# The first machine's results are in OUTPUT_DIR/0/output.
set -euo pipefail
script=$(realpath "$(dirname "$0")/../scripts/run_distribute_train.sh")
corpus=$(realpath "$1")
folder=$2
name=mindvec-$$

trap 'ip netns delete "$name-0"; ip netns delete "$name-1"' EXIT
ip netns add "$name-0"
ip netns add "$name-1"
ip link add cable netns "$name-0" type veth peer name cable netns "$name-1"

for node in 0 1; do
  ip -netns "$name-$node" address add "192.0.2.$((node + 1))/24" dev cable
  ip -netns "$name-$node" link set cable up
  ip -netns "$name-$node" link set lo up
done
for node in 0 1; do
  mkdir -p "$folder/$node"
  cp "$corpus" "$folder/$node/corpus.txt"
  ip netns exec "$name-$node" env --chdir="$folder/$node" \
    RANK_SIZE=2 LOCAL_RANK_SIZE=1 NODE_RANK=$node MASTER_ADDR=192.0.2.1 \
    bash "$script" --train_data_dir corpus.txt --threads 1 "${@:3}" &
  jobs[node]=$!
done
wait "${jobs[0]}"
wait "${jobs[1]}"
