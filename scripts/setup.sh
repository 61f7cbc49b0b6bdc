#!/usr/bin/env bash
# Installs what is missing: `setup.sh packages LIST` from Debian or Ubuntu, or `setup.sh python LIST`
# into the virtual environment under WAVENN_HOME. The lists are in scripts/needs. Further
# arguments go to pip.
source "$(dirname "$0")/environment.sh"

install_packages() {
    local missing=() package as_root=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu: install the equivalents of $1 yourself." >&2
        return
    fi
    while read -r package; do
        dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' ||
            missing+=("$package")
    done < <(grep -v -e '^#' -e '^$' "$1")
    ((${#missing[@]})) || return 0
    ((EUID == 0)) || as_root=(sudo)
    echo "Installing ${missing[*]}"
    "${as_root[@]}" apt-get update -qq || echo "Some package lists could not be updated." >&2
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

install_python() {
    local venv=$WAVENN_HOME/venv
    local installed=$venv/installed-${1##*/}
    cmp -s "$1" "$installed" && return
    echo "Installing the Python packages of ${1##*/}"
    [[ -x $venv/bin/pip ]] || /usr/bin/python3 -m venv "$venv"
    "$venv/bin/pip" install --quiet --disable-pip-version-check -r "$1" "${@:2}"
    cp "$1" "$installed"
}

"install_$1" "$ROOT/scripts/needs/$1-$2.txt" "${@:3}"
