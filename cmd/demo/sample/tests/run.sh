#!/bin/sh
# Each line of cases.txt is: command|argument|expected output
status=0
while IFS='|' read -r command argument expected; do
	actual=$(sh "bin/$command" "$argument")
	if [ "$actual" = "$expected" ]; then
		echo "ok    $command '$argument'"
	else
		echo "FAIL  $command '$argument': got '$actual', want '$expected'"
		status=1
	fi
done <tests/cases.txt
exit $status
