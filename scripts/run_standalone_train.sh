#!/usr/bin/env bash
# Trains on one device. DEVICE_ID in the environment picks the GPU or NPU.
source "$(dirname "$0")/common.sh"

if ! is_positional "${1:-}" || ! is_positional "${2:-}"; then
  usage "Ascend|GPU|CPU TRAIN_DATA_DIR [flags of train.py]"
fi
mindvec train --device_target "$1" --train_data_dir "$2" ${DEVICE_ID:+--device_id "$DEVICE_ID"} "${@:3}"
