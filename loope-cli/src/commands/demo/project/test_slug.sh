#!/bin/sh
expect() {
    got=$(sh slug.sh "$1")
    [ "$got" = "$2" ] || { echo "FAIL: '$1' gave '$got', expected '$2'"; exit 1; }
}

expect 'Hello World' hello-world
expect 'Rust & Git' rust-git
