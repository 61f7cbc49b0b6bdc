#!/bin/sh
# Prints the man page of the wavenn program at $1. The commands' part is their own --help.
set -eu
cat <<EOF
.TH WAVENN 1 "" "$("$1" --version)"
.SH NAME
wavenn \\- take a model to a VeriSilicon NPU, prove the result right, and run it
.SH SYNOPSIS
.B wavenn
.I COMMAND
[\\fIOPTIONS\\fR]
.SH COMMANDS
EOF
"$1" --help | sed -n 's/^  \([a-z]\+\( [a-z]\+\)\?\)  .*/\1/p' | while read -r command; do
    printf '.SS %s\n.nf\n' "$command"
    # shellcheck disable=SC2086 # a command may be two words
    "$1" $command --help | sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e 's/^/\\\&/'
    echo .fi
done
cat <<'EOF'
.SH ENVIRONMENT
.TP
.B WAVENN_HOME
Holds the SDK and fetched models. The default is wavenn's folder in the XDG cache.
.TP
.B WAVENN_MODELS
A folder that is searched for models first.
.TP
.B WAVENN_ONNXRUNTIME
The path of ONNX Runtime's library, or "none".
.SH EXIT STATUS
0 is success, 1 a refused input or a failed gate, and 2 a mistake on the command line.
10 to 22 name the stage at which the NPU worker stopped.
EOF
