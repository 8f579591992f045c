#!/bin/sh
# Refuses a call whose path is the shared list's checksum. The call comes as JSON on stdin.
if grep -Eq 'path\\?": ?\\?"[^"]*upstream\.sha256'; then
	echo '{"permissionDecision": "deny", "permissionDecisionReason": "The checksum comes from upstream, and is never edited here."}'
fi
