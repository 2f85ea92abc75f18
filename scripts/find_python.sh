#!/usr/bin/env bash
# Prints the path of a Python that MindSpore supports, or nothing.
supported='import sys, ensurepip; assert (3, 10) <= sys.version_info[:2] <= (3, 12); print(sys.executable)'
for python in python3 python3.12 python3.11 python3.10 python \
  "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[012].*/bin/python; do
  "$python" -c "$supported" 2>/dev/null && exit
done
if command -v uv >/dev/null; then
  uv python install 3.12 >&2 && uv python find 3.12
fi
