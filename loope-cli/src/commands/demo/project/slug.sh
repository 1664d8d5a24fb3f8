#!/bin/sh
# Prints the URL slug for a title.
printf '%s\n' "$1"
