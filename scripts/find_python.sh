#!/usr/bin/env bash
# Prints the path of a Python that MindSpore supports. If the machine has none, this script installs
# Python 3.12 into the checkout's .python folder, through uv or conda, or fails with what to run.
set -u
own=$(cd "$(dirname "$0")/.." && pwd)/.python
supported='import sys, ensurepip; assert (3, 10) <= sys.version_info[:2] <= (3, 12); print(sys.executable)'

exit_if_supported() {
  for python in "$@"; do
    "$python" -c "$supported" 2>/dev/null && exit
  done
}

exit_if_installed() {
  exit_if_supported "$own"/uv/cpython-3.12*/bin/python3 "$own/conda/bin/python3"
}

exit_if_supported python3 python3.12 python3.11 python3.10 python \
  "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[012].*/bin/python
exit_if_installed
uv=$(command -v uv) && exit_if_supported "$("$uv" python find --system 3.12 2>/dev/null)"

echo "mindvec needs Python 3.10, 3.11 or 3.12 with venv. Trying to install 3.12 into $own." >&2
if [[ -z $uv ]] && python3 -m venv "$own/tools" >&2 && "$own/tools/bin/pip" install --quiet uv >&2; then
  uv=$own/tools/bin/uv
fi
if [[ -n $uv ]]; then
  UV_PYTHON_INSTALL_DIR=$own/uv UV_PYTHON_INSTALL_BIN=0 "$uv" python install 3.12 >&2
  exit_if_installed
fi

# Where these commands are shell functions, only the two variables lead to the programs.
for conda in micromamba mamba conda "${MAMBA_EXE:-}" "${CONDA_EXE:-}"; do
  command -v "$conda" >/dev/null || continue
  rm -rf "$own/conda" # a failed attempt may have left a part
  CONDA_REGISTER_ENVS=false "$conda" create --yes --quiet --prefix "$own/conda" \
    --override-channels --channel conda-forge python=3.12 >&2
  exit_if_installed
done

if command -v apt-get >/dev/null && ! python3 -c 'import ensurepip' 2>/dev/null; then
  remedy="Run this, and then make again: sudo apt-get install python3-venv"
elif command -v dnf >/dev/null; then
  remedy="Run this, and then make again: sudo dnf install python3.12"
elif command -v pyenv >/dev/null; then
  remedy="Run this, and then make again: pyenv install 3.12"
else
  remedy="Install conda and run make again, or name a Python: make PYTHON=/path/to/python3.12"
fi
echo "Neither uv nor conda could install Python 3.12. $remedy" >&2
exit 2
