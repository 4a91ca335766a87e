#!/bin/sh
# Leaves a virtual environment with pip and a supported Python in FOLDER, and keeps the one there if it can.
# usage: ensure_venv.sh FOLDER default|named PYTHON...
set -eu
venv=$1 choice=$2
shift 2
check=$(dirname "$0")/check_python.py

current=$("$venv/bin/python" "$check" 2>/dev/null) || current=
# An install that never finished is the only usable one that gives way to a Python that the user names.
if [ -z "$current" ] || { [ "$choice" = named ] && [ ! -e "$venv/.ready" ]; }; then
    if ! command -v "$1" >/dev/null; then
        echo "There is no $1 here. Install Python, or name another, as in: make PYTHON=python3.12" >&2
        exit 1
    fi
    wanted=$("$@" "$check")
    if [ "$wanted" != "$current" ]; then
        if [ -f "$venv/pyvenv.cfg" ]; then  # never empty a folder that is not a virtual environment
            echo "Replacing $venv, which is unfinished or whose Python is unusable, with one of $wanted" >&2
            "$wanted" -m venv --clear "$(cd "$venv" && pwd -P)" >&2
        else
            "$wanted" -m venv "$venv" >&2
        fi
        exit
    fi
fi
"$venv/bin/python" -m pip --version >/dev/null 2>&1 || "$current" -m venv "$venv" >&2
