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

# Node's permission model would refuse to load the probe, so such a Node goes unheard.
require="--require \"$probes/node_modules/probe.cjs\""
case "$name ${NODE_OPTIONS-} $* " in
node*" --permission "* | node*" --experimental-permission "*)
    case ${NODE_OPTIONS-} in
    *"$require"*) NODE_OPTIONS=${NODE_OPTIONS%%"$require"*}${NODE_OPTIONS#*"$require"} ;;
    esac
    exec "$program" "$@"
    ;;
esac
[ -n "${TURBO_LOOPE_TESTS-}" ] || exec "$program" "$@"

# The command may have set these variables anew, or dropped them.
case $name in
node)
    case ${NODE_OPTIONS-} in
    *"$probes/"*) ;;
    *) export NODE_OPTIONS="$require ${NODE_OPTIONS-}" ;;
    esac
    exec "$program" "$@"
    ;;
py* | poetry | uv)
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
folder=$TURBO_LOOPE_TESTS subcommand=$word
# Without the variable, a runner that a test starts reports nothing.
unset TURBO_LOOPE_TESTS
[ -w "$folder/pace" ] || exec "$program" "$@"
read -r pace <"$folder/pace"
case " $* " in
*" -json"* | *" --json"* | *" --message-format"[\ =]*json* | *" --format"[\ =]j*) is_data=yes ;;
*) is_data='' ;;
esac

# What the runner is asked, beside the names of its tests.
go_run='' go_flags='' packages=./... cargo_flags=--no-fail-fast nextest_flag=--no-fail-fast
[ ! -s "$folder/go-run" ] || go_run=$(cat "$folder/go-run")
if [ "$pace" = stop_early ]; then
    go_flags='-failfast -vet=off' cargo_flags='' nextest_flag=--fail-fast
    # To link a test binary takes longer than to run it, so those without a wanted test are left out.
    case "$runner $* " in
    go*" -C"* | go*" --C"* | go*"-coverpkg ./... "*) ;;
    go*" ./... "*)
        [ ! -s "$folder/go-packages" ] ||
            packages=$("$program" list -e ./... 2>/dev/null | grep -Fxf "$folder/go-packages") ||
            packages=./...
        ;;
    *" --lib "* | *" --bin"* | *" --example"* | *" --test"[\ =s]* | *" --bench"* | *" --doc "* | *" --all-targets "*) ;;
    cargo*) [ ! -s "$folder/cargo-targets" ] || cargo_flags=$(cat "$folder/cargo-targets") ;;
    esac
fi
# Go would answer from its caches. A folder of imports that it has never been given has it compile
# the tested packages anew, as after an edit. The user's own `-gcflags` must stay in force.
if [ "$runner" = go ] && [ -e "$folder/timed" ]; then
    go_flags="$go_flags -count=1"
    case ${GOFLAGS-} in
    *gcflags*) ;;
    *) go_flags="$go_flags -gcflags=-I=/none/$(date +%s).$$" ;;
    esac
fi

# Runs the program with those flags and the ones that show names, and without their opposites.
# shellcheck disable=SC2086 # the flags and the packages are lists of words
run_with_names() {
    has_dashes='' is_value='' is_first=yes are_flags_due='' last=''
    for word; do
        [ -z "$is_first" ] || set --
        is_first=''
        # go wants `-C FOLDER` ahead of every other flag.
        case $are_flags_due:$last:$word in
        yes:*:-C | yes:*:--C | yes:*:-C=* | yes:*:--C=* | yes:-C:* | yes:--C:*) ;;
        yes:*) set -- "$@" -v $go_flags ${go_run:+-run "$go_run"} && are_flags_due='' ;;
        esac
        case $is_value:$runner:$word in
        yes:*) is_value='' ;;
        :cargo:-q | :cargo:--quiet | :cargo:--no-fail-fast | :cargo:--format=terse) ;;
        :cargo:terse) if [ "$last" = --format ]; then set -- "$@" pretty; else set -- "$@" terse; fi ;;
        :nextest:--*status-level | :nextest:--max-fail) is_value=yes ;;
        :nextest:--*status-level=* | :nextest:--max-fail=*) ;;
        :nextest:--*fail-fast | :nextest:--ff | :nextest:--nff) ;;
        :go:-failfast | :go:--failfast | :go:-failfast=* | :go:-v=false) ;;
        :cargo:"$subcommand") set -- "$@" "$word" $cargo_flags && subcommand=/ ;;
        :go:"$subcommand") set -- "$@" "$word" && subcommand=/ are_flags_due=yes ;;
        :go:./...) set -- "$@" $packages ;;
        :nextest:run | :nextest:r)
            set -- "$@" "$word"
            [ "$subcommand" = / ] ||
                set -- "$@" $nextest_flag --status-level pass --final-status-level fail
            subcommand=/
            ;;
        *) set -- "$@" "$word" ;;
        esac
        [ "$word" != -- ] || has_dashes=yes
        last=$word
    done
    [ -z "$are_flags_due" ] || set -- "$@" -v $go_flags ${go_run:+-run "$go_run"}
    if [ "$runner" != go ] && [ -s "$folder/cargo-filters" ]; then
        [ -n "$has_dashes" ] || set -- "$@" --
        while read -r word; do set -- "$@" "$word"; done <"$folder/cargo-filters"
    fi
    CARGO_TERM_QUIET=false "$program" "$@"
}

# The logs are numbered in the order in which their runners start.
number=1
until mkfifo "$folder/$runner.$number.pipe" 2>/dev/null; do
    [ -p "$folder/$runner.$number.pipe" ] || exec "$program" "$@"
    number=$((number + 1))
done
log=$folder/$runner.$number
echo "in $(pwd -P)" >"$log.end"
tee "$log" <"$log.pipe" &
if [ -n "$is_data" ] || [ "$runner" = go ]; then
    run_with_names "$@" >"$log.pipe"
else
    # One stream keeps each binary's name ahead of its tests.
    run_with_names "$@" >"$log.pipe" 2>&1
fi
code=$?
# A process that a test left behind may hold the pipe open for ever.
tries=0
while kill -0 $! 2>/dev/null && [ $((tries += 1)) -lt 500 ]; do sleep 0.01; done

# This release of the runner does not take those flags, or not beside the user's.
if [ $code != 0 ] && head -n 1 "$log" | grep -aqE "error.*: .*(the|unexpected) argument '"; then
    rm -f "$log"
    exec "$program" "$@"
fi

# The manifest has other names for its targets, or the package no library.
if [ $code != 0 ] && [ "$pace" = stop_early ] && [ "${cargo_flags:---tests}" != --tests ] &&
    grep -aqE 'error.*: (no (test|library) target|target .* requires the features)' "$log"; then
    rm -f "$log"
    echo --tests >"$folder/cargo-targets" && TURBO_LOOPE_TESTS=$folder exec "$0" "$@"
fi

# nextest has found none of the wanted tests. Another runner of the command may have them.
[ "$runner $code $pace" != "nextest 4 stop_early" ] || [ ! -s "$folder/cargo-filters" ] || code=0

# shellcheck disable=SC2016 # the backticks are cargo's
# A binary with `harness = false` may announce tests, and owes no summary. It has no libtest inside.
if [ "$runner" = cargo ] && [ "$(grep -acE '^running [0-9]+ test' "$log")" != "$(grep -ac '^test result: ' "$log")" ]; then
    sed -nE -e 's|^.*"executable":"([^"]*/deps/[^"]*)".*|\1|p' \
        -e '/ --crate-name /!s|^.*Running.*[(` ]([^ (`]*/deps/[^ )`]*).*|\1|p' "$log" |
        while read -r binary; do
            [ ! -f "$binary" ] || grep -qaF RUST_TEST_NOCAPTURE "$binary" ||
                echo "own_harness ${binary##*/}"
        done >>"$log.end"
fi

how=as_is
if [ $code != 0 ] && [ "$pace" = go_on ] &&
    grep -aqE 'test result: .*FAILED|"event": "failed"|Summary.* [0-9]+.* (failed|timed out)|--- FAIL' "$log"; then
    how=went_on
fi
echo "$code $how" >>"$log.end" && [ $how = went_on ] || exit $code
