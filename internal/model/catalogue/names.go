package catalogue

import (
	"fmt"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var snapshotSuffix = lazyregexp.New(`(-20\d\d-?\d\d-?\d\d|-latest)?(-v\d(:\d)?)?$`)

// plain returns one spelling for the forms that gateways and clouds give a name. It drops a path, as in
// "anthropic/claude-sonnet-5.5", and Bedrock's prefix, as in "us.anthropic.claude-sonnet-5-5". Vertex's "@" and a
// version's dots become hyphens.
func plain(name string) string {
	name = strings.ToLower(strings.TrimSpace(name[strings.LastIndex(name, "/")+1:]))
	if _, rest, found := strings.Cut(name, "anthropic."); found {
		name = rest
	}
	return strings.ReplaceAll(strings.ReplaceAll(name, ".", "-"), "@", "-")
}

// undated drops a snapshot's date and, from Claude's names, Bedrock's version.
func undated(name string) string {
	suffix := snapshotSuffix.FindStringSubmatch(name)
	if suffix[2] != "" && !strings.HasPrefix(name, "claude-") {
		return name
	}
	return strings.TrimSuffix(name, suffix[0])
}

// ThinksAdaptively reports whether a model is Claude 4.6 or later, which decides for itself how long to think. It goes
// by the name, so that it also holds for models that are newer than the catalogue.
func ThinksAdaptively(name string) bool {
	rest, isClaude := strings.CutPrefix(undated(plain(name)), "claude-")
	family, version, _ := strings.Cut(rest, "-")
	if !isClaude || strings.ContainsAny(family, "0123456789") {
		return false
	}
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d-%d", &major, &minor) // A missing number stays zero.
	return major > 4 || major == 4 && minor >= 6
}
