#!/bin/sh
# Reports in JUnit XML. A program that exits with 77 has its test skipped, as under Automake.
cases='' code=0
trap 'echo "<testsuite name=\"slug\">$cases</testsuite>" >report.xml; exit $code' EXIT

# expect NAME TITLE SLUG
expect() {
    got=$(sh slug.sh "$2")
    case $?:$got in
    77:*) outcome='<skipped/>' ;;
    "0:$3") outcome='' ;;
    *) outcome='<failure/>' code=1 && echo "FAIL: '$2' gave '$got', expected '$3'" ;;
    esac
    cases="$cases<testcase name=\"$1\">$outcome</testcase>"
}

expect test_word rust rust
expect test_spaces 'Hello World' hello-world
expect test_ampersand 'Rust & Git' rust-git
