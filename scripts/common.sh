# shellcheck shell=bash
# Sourced by the launchers. Defines `mindvec`, which runs the command with the right Python:
# $PYTHON if set, else that of an active virtual environment, else that of an active conda
# environment that has mindvec, else the checkout's .venv, else python3. Conda's base does not count,
# because many shells activate it unasked.
set -euo pipefail

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
if [[ -z ${PYTHON:-} && -z ${VIRTUAL_ENV:-} ]]; then
  if [[ -n ${CONDA_PREFIX:-} && ${CONDA_DEFAULT_ENV:-} != base && -x $CONDA_PREFIX/bin/mindvec ]]; then
    PYTHON=$CONDA_PREFIX/bin/python
  elif [[ -x $checkout/.venv/bin/mindvec ]]; then
    PYTHON=$checkout/.venv/bin/python
  fi
fi
PYTHON=${PYTHON:-python3}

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
