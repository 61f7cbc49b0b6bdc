#!/usr/bin/env bash
# Formatters and linters on every tracked file, tests too, and the type checker on the source.
source "$(dirname "$0")/environment.sh"
cd "$ROOT"
files() { git ls-files -z -- "$@"; }

files '*.c' '*.cc' '*.h' | xargs -0 clang-format --dry-run --Werror
files '*.sh' .ci/run scripts/aarch64/c{c,++} | xargs -0 shellcheck -x --source-path=SCRIPTDIR -e SC1091
ruff format --quiet --check .
ruff check --quiet .
files '*.py' ':!tests' | xargs -0 --no-run-if-empty mypy --strict --no-error-summary

cmake --build build --target wavenn_core >/dev/null # for the generated headers
files '*.c' '*.cc' | xargs -0 -n 1 -P "$(nproc)" clang-tidy -p build --quiet 2> >(grep -v 'generated\.$' >&2)
echo "lint: clean"
