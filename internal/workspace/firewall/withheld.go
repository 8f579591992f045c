package firewall

import (
	"net/url"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

// codeHosts serve repositories' files under addresses that need not name the repository.
var codeHosts = []string{"github.com", "githubusercontent.com", "ghcr.io", "github-cloud.s3.amazonaws.com"}

var (
	segmentBreak = lazyregexp.New(`[/\\?&=@:;,+ ]`)
	// Registries treat these characters alike, and Go's proxy writes "!" before a capital letter.
	sameSpelling = strings.NewReplacer("_", "-", ".", "-", "!", "")
	// afterName matches what follows a package's name in the name of one of its files.
	afterName = lazyregexp.New(`^(?:$|-v?\d|-(?:git|json|zip|tar)\b)`)
)

// Withheld is a repository that a sandbox must not download, whatever else its policy allows.
type Withheld struct {
	// Host is where the repository is, if that is not GitHub.
	Host string
	// Names are those of the repository and of the packages that it publishes, without owners or scopes.
	Names []string
}

// Withholding returns a policy that allows no more than p, and nothing that is known to lead to the repository. Any
// public host could have a copy, so an open policy falls back to the recommended list.
func (p Policy) Withholding(repo Withheld) Policy {
	p.Recommended = p.Recommended || p.Open
	p.Open = false
	p.Withheld = &repo
	return p
}

func (p Policy) withholds(to origin, address *url.URL) bool {
	if p.Withheld == nil {
		return false
	}
	isWithin := func(host string) bool { return strings.HasSuffix("."+to.host, "."+host) }
	if slices.Contains(githubOrigins(p.GitHubURL), to) || slices.ContainsFunc(codeHosts, isWithin) ||
		strings.EqualFold(to.host, p.Withheld.Host) {
		return true
	}
	query, err := url.QueryUnescape(address.RawQuery)
	if err != nil || strings.Contains(address.Path+query, "%") { // A server might decode it once more.
		return true
	}
	return slices.ContainsFunc(segmentBreak.Split(address.Path+"?"+query, -1), p.Withheld.isNamedBy)
}

func (w *Withheld) isNamedBy(segment string) bool {
	spell := func(name string) string {
		words := strings.FieldsFunc(sameSpelling.Replace(strings.ToLower(name)), func(r rune) bool { return r == '-' })
		return strings.Join(words, "-")
	}
	return slices.ContainsFunc(w.Names, func(name string) bool {
		rest, hasName := strings.CutPrefix(spell(segment), spell(name))
		return hasName && spell(name) != "" && afterName.MatchString(rest)
	})
}
