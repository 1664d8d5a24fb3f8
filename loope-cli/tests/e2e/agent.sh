#!/bin/sh
# Stands in for `claude` or `codex`, by the name that it is called under, and plays one scripted
# turn per call. A turn is shell code that may use the functions below. The last turn repeats.
# shellcheck disable=SC2317,SC2329 # the turns call these functions
name=${0##*/}
state=${0%/*}/../state

case " $* " in
*" -p "* | *" --print "* | *" exec "*) ;;
*) echo "$name 1.0.0" && exit ;;
esac

json() {
    printf '%s' "$1" | sed 's/\\/\\\\/g; s/"/\\"/g' |
        awk 'NR > 1 { printf "\\n" } { gsub(/\033/, "\\u001b"); gsub(/\007/, "\\u0007"); gsub(/\t/, "\\t"); printf "%s", $0 }'
}
emit() { printf '%s\n' "$1"; }

# A message that is not the answer yet.
think() {
    if [ "$name" = codex ]; then
        emit '{"type":"item.completed","item":{"id":"i","type":"agent_message","text":"'"$(json "$1")"'"}}'
    else
        emit '{"type":"assistant","message":{"id":"m'$$'","model":"m","content":[{"type":"text","text":"'"$(json "$1")"'"}],"usage":{"input_tokens":1000,"output_tokens":1}}}'
    fi
}

# The answer: 1,000 tokens in and 100 out, for which claude reports $0.25.
say() {
    think "$1"
    if [ "$name" = codex ]; then
        emit '{"type":"turn.completed","usage":{"input_tokens":1000,"cached_input_tokens":0,"output_tokens":100}}'
    else
        emit '{"type":"result","subtype":"success","is_error":false,"result":"'"$(json "$1")"'","total_cost_usd":0.25,"model_usage_since_last_result":{"m":{"inputTokens":1000,"outputTokens":100,"costUSD":0.25}}}'
    fi
}

# fail MESSAGE [HTTP STATUS] [EXIT CODE]
fail() {
    if [ "$name" = codex ]; then
        emit '{"type":"turn.failed","error":{"message":"'"$(json "$1")"'"}}'
    else
        emit '{"type":"result","subtype":"success","is_error":true,"result":"'"$(json "$1")"'","api_error_status":'"${2:-null}"',"terminal_reason":"api_error","total_cost_usd":0}'
    fi
    exit "${3:-1}"
}

# put PATH TEXT: writes one line.
put() { mkdir -p "$(dirname "$1")" && printf '%s\n' "$2" >"$1"; }
mark() { : >"$state/$1"; }
await() { until [ -e "$state/$1" ]; do sleep 0.02; done; }
background() {
    sleep 600 &
    echo $! >>"$state/pids"
}
hang() {
    mark hanging
    exec sleep 600
}

echo $$ >>"$state/pids"
call=1
until mkdir "$state/$name.$call" 2>/dev/null; do call=$((call + 1)); done
turn=$call
until [ -e "$state/$name.turn$turn" ]; do turn=$((turn - 1)); done
prompt=$state/$name.$call/prompt
printf '%s\n' "$@" >"$state/$name.$call/args"
grep -q '# deaf' "$state/$name.turn$turn" || cat >"$prompt"
# shellcheck source=/dev/null
. "$state/$name.turn$turn"
