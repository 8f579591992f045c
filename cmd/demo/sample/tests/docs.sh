#!/bin/sh
# Every command must be in the README's table.
for command in bin/*; do
	if ! grep -qF "| \`${command#bin/} " README.md; then
		echo "README.md does not describe ${command#bin/}"
		exit 1
	fi
done
echo "every command is described"
