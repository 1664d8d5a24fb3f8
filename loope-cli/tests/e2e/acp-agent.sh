#!/bin/sh
# Speaks the Agent Client Protocol, and plays one scripted turn per prompt, as agent.sh does per call.
# It offers the models `big` and `small`, and stays after its input has ended, as some agents do.
# shellcheck disable=SC2317,SC2329 # the turns call these functions
name=${0##*/}
state=${0%/*}/../state

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
answer() { send '"id":'"$id"',"result":'"$1"; }
update() { send '"method":"session/update","params":{"sessionId":"s","update":{'"$1"'}}'; }

# say LINE: in small pieces, as a model streams it.
say() {
    printf '%s\n' "$1" | fold -w 5 | sed 's/["\\]/\\&/g' | while IFS= read -r piece; do
        update '"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$piece"'"}'
    done
}

# may KIND: asks for leave to use a tool of that kind.
may() {
    options='[{"optionId":"yes","kind":"allow_once"},{"optionId":"no","kind":"reject_once"}]'
    tool='{"toolCallId":"t","kind":"'"$1"'","title":"a tool"}'
    send '"id":"q","method":"session/request_permission","params":{"toolCall":'"$tool"',"options":'"$options"'}'
    read -r reply && case $reply in *'"yes"'*) ;; *) false ;; esac
}

cost() { update '"sessionUpdate":"usage_update","used":1,"size":2,"cost":{"amount":'"$1"',"currency":"USD"}'; }
mark() { : >"$state/$1"; }

# fail CODE MESSAGE
fail() { ending='"error":{"code":'"$1"',"message":"'"$2"'"}'; }

play() {
    call=1
    until mkdir "$state/$name.$call" 2>/dev/null; do call=$((call + 1)); done
    turn=$call
    until [ -e "$state/$name.turn$turn" ]; do turn=$((turn - 1)); done
    printf '%s\n' "$request" >"$state/$name.$call/prompt"
    ending='"result":{"stopReason":"end_turn"}'
    # shellcheck source=/dev/null
    . "$state/$name.turn$turn"
    send '"id":'"$id,$ending"
}

echo $$ >>"$state/pids"
models='[{"id":"model","options":[{"value":"big"},{"value":"small"}]}]'
while read -r request; do
    id=${request#*'"id":'}
    id=${id%%,*}
    case $request in
    *'"method":"initialize"'*) answer '{"protocolVersion":1,"agentInfo":{"name":"Scripted","version":"1.0"}}' ;;
    *'"method":"session/new"'*) answer '{"sessionId":"s","configOptions":'"$models"'}' ;;
    *'"method":"session/set_config_option"'*) model=$request && answer '{}' ;;
    *'"method":"session/prompt"'*) echo "$model" >"$state/model" && play ;;
    esac
done
exec sleep 600
