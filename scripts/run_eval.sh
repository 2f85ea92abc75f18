#!/usr/bin/env bash
# Scores vectors on analogies and word similarity.
source "$(dirname "$0")/common.sh"

(($#)) || usage "EVAL_DATA_DIR [VECTORS_OR_RUN] [flags of eval.py]"
if is_positional "$1" && is_positional "${2:-}"; then
  set -- --eval_data_dir "$1" --vectors "${@:2}"
elif is_positional "$1"; then
  set -- --eval_data_dir "$@"
fi
mindvec eval "$@"
