package registry

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	// keyName matches a name whose last word says that its value is a credential: API_KEY, but not KEY_FILE.
	keyName = lazyregexp.New(`(?i)(token|secret|passw(or)?d|passphrase|credentials?|authorization|cookie|signature|` +
		`(api|access|secret|private)key|(^|[^a-z])(key|auth|pat|pwd|pass|sig|jwt|bearer))$`)
	// assignment finds NAME=value and "Name: value", as in a query, a connection string or an argument.
	assignment = lazyregexp.New(`([\w.-]+)(?:=|:\s*)((?i:bearer |basic |token )?[^\s&;#?/][^\s&;#?]*)`)
	authScheme = lazyregexp.New(`(?i)^(bearer|basic|token|api-?key) `)
	// password finds the password in a URL of any scheme.
	password = lazyregexp.New(`://[^\s/@:"]*:([^\s/@"]+)@`)
	// knownToken matches the prefixes by which issuers make their tokens recognisable.
	knownToken = lazyregexp.New(
		`\b(gh[pousr]_\w{20}|github_pat_\w{20}|glpat-[\w-]{20}|sk-[\w-]{32}|[sr]k_live_\w{16}|xox[abpr]-[\w-]{10}|` +
			`AKIA[A-Z0-9]{16}|eyJ[\w-]{10,}\.eyJ)|BEGIN [A-Z ]*PRIVATE KEY`,
	)
)

const leaveOut = "could be a secret, and a catalogue is public; leave it out and set isSecret"

func keyLike(name string) bool { return keyName.MatchString(name) }

// credentialsIn returns the parts of a value or a URL that are in a credential's position, such as after token=.
func credentialsIn(text string) (parts []string) {
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		if keyLike(match[1]) {
			parts = append(parts, match[2])
		}
	}
	for _, match := range password.FindAllStringSubmatch(text, -1) {
		parts = append(parts, match[1])
	}
	if authScheme.MatchString(text) {
		parts = append(parts, text)
	}
	return parts
}

// onlyVariables reports whether each part is a template such as "Bearer {token}", with nothing literal.
func onlyVariables(parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool {
		return strings.Trim(braced.ReplaceAllString(authScheme.ReplaceAllString(part, ""), ""), " :") != ""
	})
}

// input checks one input. The input is sensitive if it has IsSecret, or if the caller says so because of its name or
// its use.
func (p *problems) input(field string, in Input, sensitive bool) {
	if in.Format != "" {
		p.oneOf(field+".format", in.Format, "string", "number", "boolean", "filepath")
	}
	isSwitch := in.Default+in.Value == "true" || in.Default+in.Value == "false"
	sensitive = in.IsSecret || (sensitive && !isSwitch)
	credentials := credentialsIn(in.Value)
	if sensitive {
		credentials = append(credentials, in.Value)
	}
	p.unless(onlyVariables(credentials), field+".value", leaveOut)
	p.unless(in.Default == "" || (!sensitive && onlyVariables(credentialsIn(in.Default))), field+".default", leaveOut)
	p.unless(len(in.Choices) == 0 || !sensitive, field+".choices", leaveOut)
	p.variables(field, in.Variables, credentials)
}

func (p *problems) variables(field string, variables map[string]Input, credentials []string) {
	for _, name := range slices.Sorted(maps.Keys(variables)) {
		inCredential := strings.Contains(strings.Join(credentials, " "), "{"+name+"}")
		p.input(field+".variables."+name, variables[name], inCredential || keyLike(name))
	}
}

// noSecretAnywhere looks for tokens in every field, including free text such as descriptions and _meta.
func (p *problems) noSecretAnywhere(s Server) {
	var fields map[string]any
	text, err := json.Marshal(s)
	p.unless(err == nil && json.Unmarshal(text, &fields) == nil, "_meta", "is not JSON")
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		p.unless(!holdsSecret(fields[name], name == "_meta"), name, "holds what looks like a token or a private key")
	}
}

// holdsSecret reports whether decoded JSON contains a token. With byKey, which is for objects whose keys the author
// chose, any text under a key such as "password" counts too.
func holdsSecret(value any, byKey bool) bool {
	switch value := value.(type) {
	case string:
		return knownToken.MatchString(value) || (byKey && !onlyVariables(credentialsIn(value)))
	case []any:
		return slices.ContainsFunc(value, func(element any) bool { return holdsSecret(element, byKey) })
	case map[string]any:
		for key, member := range value {
			if text, _ := member.(string); (byKey && text != "" && keyLike(key)) || holdsSecret(member, byKey) {
				return true
			}
		}
	}
	return false
}
