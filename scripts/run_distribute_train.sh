#!/usr/bin/env bash
# Trains one model on several ranks. docs/ranks.md has the variables for several machines.
source "$(dirname "$0")/common.sh"

if is_positional "${1:-}"; then
  is_positional "${2:-}" || usage "RANK_TABLE_FILE TRAIN_DATA_DIR [flags of train.py]"
  set -- --rank_table_file "$1" --train_data_dir "${@:2}"
elif [[ -z ${RANK_SIZE:-} && $# == 0 ]]; then
  usage "RANK_TABLE_FILE TRAIN_DATA_DIR [flags], or with RANK_SIZE set, [flags of train.py]"
fi
mindvec launch "$@"
