#!/usr/bin/env bash
# Turns text into MindRecord, without training.
source "$(dirname "$0")/common.sh"

(($#)) || usage "TRAIN_DATA_DIR [flags of mindvec prepare]"
is_positional "$1" && set -- --train_data_dir "$@"
mindvec prepare "$@"
