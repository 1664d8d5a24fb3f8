#!/bin/sh
# Stands in front of the program whose name it has, and starts it so that its tests report to Loope.
name=${0##*/} own=${0%/*}
probes=${own%/*/*}

# A version manager may hand the call back. Then this leaves the way.
export LOOPE_SHIMS=$((${LOOPE_SHIMS:-0} + 1))
case :$PATH: in
*":$own:"*)
    rest=:$PATH:
    before=${rest%%":$own:"*} rest=${rest#*":$own:"}
    rest=${rest%:}
    [ "$LOOPE_SHIMS" -lt 8 ] || PATH=${before#:}${before:+:}$rest
    ;;
*) rest=$PATH ;;
esac
program=
set -f
IFS=:
for folder in $rest; do
    if [ "$folder" != "$own" ] && [ -f "$folder/$name" ] && [ -x "$folder/$name" ]; then
        program=$folder/$name
        break
    fi
done
unset IFS
[ -n "$program" ] || { echo "$name: not found" >&2 && exit 127; }
[ -n "${LOOPE_TESTS-}" ] || exec "$program" "$@"

# The command may have set these variables anew.
case $name in
node)
    case ${NODE_OPTIONS-} in
    *"$probes/"*) ;;
    *) export NODE_OPTIONS="--require \"$probes/node_modules/probe.cjs\" ${NODE_OPTIONS-}" ;;
    esac
    exec "$program" "$@"
    ;;
py*)
    case ${PYTHONPATH-} in
    "$probes/"*) ;;
    *) export PYTHONPATH="$probes/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    exec "$program" "$@"
    ;;
esac

# cargo and go name their tests in their output.
runner='' last=''
for word; do
    case $last:$word in
    -C:* | -Z:* | --color:* | --config:* | *:[-+]*) ;;
    *) runner=$name-$word && break ;;
    esac
    last=$word
done
case "$runner $* " in
*" --no-run "* | *" --list "* | *" -list"* | *" -c "* | *" -h "* | *" --help "*) exec "$program" "$@" ;;
"cargo-test "* | "cargo-t "*) runner=cargo ;;
"cargo-nextest "*" run "* | "cargo-nextest "*" r "*) runner=nextest ;;
"go-test "*) runner=go ;;
*) exec "$program" "$@" ;;
esac
folder=$LOOPE_TESTS
# Without the variable, a runner that a test starts reports nothing.
unset LOOPE_TESTS
read -r pace <"$folder/pace"
case " $* " in
*" -json"* | *" --message-format"* | *" --format"[\ =]j*) is_data=yes ;;
*) is_data='' ;;
esac

# Takes out the flags that hide names or stop at a failure, and puts in their opposites.
subcommand=$word has_dashes='' is_value='' is_first=yes
for word; do
    [ -z "$is_first" ] || set --
    is_first=''
    case $is_value:$runner:$word in
    yes:*) is_value='' ;;
    :cargo:-q | :cargo:--quiet | :cargo:--no-fail-fast | :cargo:--format=terse) ;;
    :cargo:terse) if [ "$last" = --format ]; then set -- "$@" pretty; else set -- "$@" terse; fi ;;
    :nextest:--status-level | :nextest:--max-fail) is_value=yes ;;
    :nextest:--status-level=* | :nextest:--max-fail=* | :nextest:--*fail-fast | :go:-failfast) ;;
    :cargo:"$subcommand") set -- "$@" "$word" --no-fail-fast && subcommand=/ ;;
    :go:"$subcommand")
        set -- "$@" "$word" -v && subcommand=/
        [ ! -s "$folder/go-run" ] || set -- "$@" -run "$(cat "$folder/go-run")"
        ;;
    :nextest:run | :nextest:r)
        set -- "$@" "$word"
        [ "$subcommand" = / ] || set -- "$@" --no-fail-fast --status-level pass
        subcommand=/
        ;;
    *) set -- "$@" "$word" ;;
    esac
    [ "$word" != -- ] || has_dashes=yes
    last=$word
done
if [ "$runner" != go ] && [ -s "$folder/cargo-filters" ]; then
    [ -n "$has_dashes" ] || set -- "$@" --
    while read -r word; do set -- "$@" "$word"; done <"$folder/cargo-filters"
fi
export CARGO_TERM_QUIET=false

log=$(mktemp "$folder/$runner.XXXXXX")
mkfifo "$log.pipe"
tee "$log" <"$log.pipe" &
if [ -n "$is_data" ] || [ "$runner" = go ]; then
    "$program" "$@" >"$log.pipe"
else
    # One stream keeps each binary's name ahead of its tests.
    "$program" "$@" >"$log.pipe" 2>&1
fi
code=$?
# A process that a test left behind may hold the pipe open for ever.
tries=0
while kill -0 $! 2>/dev/null && [ $((tries += 1)) -lt 500 ]; do sleep 0.01; done

how=as_is
if [ $code != 0 ] && [ "$pace" = go_on ] &&
    grep -aqE 'test result: .*FAILED|"event": "failed"|Summary.* [0-9]+.* (failed|timed out)|--- FAIL' "$log"; then
    how=went_on
fi
echo "$code $how" >"$log.end" && [ $how = went_on ] || exit $code
