package fault

import (
	"cmp"
	"errors"
	"net"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

const (
	checkRoute   = "Check the address, and that the server is up and can be reached from here. Then try again."
	checkAddress = "Check the address and its port, and whether it should start with https://. Then try again."
)

// networkFailures has Go's words for the ways in which a connection fails, each with a person's and a next step.
var networkFailures = []struct {
	pattern      lazyregexp.Regexp
	plain, after string
}{
	{
		lazyregexp.New(`(context deadline exceeded|net/http: request canceled[a-z ]*|i/o timeout|` +
			`net/http: TLS handshake timeout|net/http: timeout awaiting response headers)( \(Client\.Timeout[^)]*\))?`),
		"no answer came in time", checkRoute,
	},
	{
		lazyregexp.New(`((read|write) tcp \S+ (read|write): )?(connection reset by peer|broken pipe)|` +
			`http: server closed idle connection`),
		connectionClosed, checkAddress,
	},
	{
		lazyregexp.New(`dial tcp (\S+): connect: (connection refused|no route to host|network is unreachable)`),
		"$2 at $1", checkRoute,
	},
	{
		lazyregexp.New(`dial tcp: lookup (\S+)( on \S+)?: no such host`),
		"no such host is known as $1", "Check how the address is spelled. Then try again.",
	},
}

const connectionClosed = "the server closed the connection before it had answered"

var endOfFile = lazyregexp.New(`(^|: )(unexpected )?EOF$`)

// Describe returns err's text in a person's words, and what they can do about it. The latter may be empty.
func Describe(err error) (text, fix string) {
	text = err.Error()
	fix = Of(err).Fix
	for _, failure := range networkFailures {
		if failure.pattern.MatchString(text) {
			text = failure.pattern.ReplaceAllString(text, failure.plain)
			fix = cmp.Or(fix, failure.after)
		}
	}
	if !endOfFile.MatchString(text) {
		return text, fix
	}
	_, overNetwork := errors.AsType[net.Error](err)
	if overNetwork || Of(err).Service != "" || strings.Contains(text, "://") {
		return endOfFile.ReplaceAllString(text, "${1}"+connectionClosed), cmp.Or(fix, checkAddress)
	}
	return endOfFile.ReplaceAllString(text, "${1}the data ended too soon"), fix
}

// Explain returns err's text in a person's words, followed by its fix if it has one.
func Explain(err error) string {
	text, fix := Describe(err)
	if fix == "" {
		return text
	}
	return text + ". " + fix
}
