#!/bin/sh
test -z "$(seq 7 | sh bin/expired)"
