#!/bin/sh
test "$(seq 9 | sh bin/expired | tail -n 1)" = 1
