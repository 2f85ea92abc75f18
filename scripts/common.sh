# shellcheck shell=bash
# Sourced by the launchers. Defines `mindvec`, which runs the command with the right Python:
# $PYTHON if set, else the checkout's .venv if there is one and no other is active, else python3.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
if [[ -z ${PYTHON:-} ]]; then
  PYTHON=python3
  if [[ -z ${VIRTUAL_ENV:-} && -x $checkout/.venv/bin/mindvec ]]; then
    PYTHON=$checkout/.venv/bin/python
  fi
fi

mindvec() {
  exec "$PYTHON" -m mindvec "$@"
}

usage() {
  echo "usage: $(basename "$0") $*" >&2
  exit 2
}

is_positional() {
  [[ -n ${1:-} && $1 != -* ]]
}
