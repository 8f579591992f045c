#!/bin/sh
# Every link must lead to a file of the site.
for target in $(sed -n 's/.*href="\([^"]*\)".*/\1/p' ./*.html); do
	[ -f "$target" ] || { echo "broken link: $target"; exit 1; }
done
echo "every link leads to a file"
