package registry

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/handoff/handoff/internal/lazyregexp"
)

var (
	serverName   = lazyregexp.New(`^[a-zA-Z0-9.-]+/[a-zA-Z0-9._-]+$`)
	versionRange = lazyregexp.New(`^[\^~<>=]|[*|\s]|^v?(\d+\.)+[xX](\.|$)`)
	sha256Hex    = lazyregexp.New(`^[a-f0-9]{64}$`)
	// braced matches a {variable} in a value or a URL.
	braced = lazyregexp.New(`\{[\w.-]+\}`)
)

const (
	stdio      = "stdio"
	streamable = "streamable-http"
	sse        = "sse"
	positional = "positional"
	named      = "named"
)

func validName(name string) bool { return len(name) <= 200 && serverName.MatchString(name) }

// problems collects what is wrong, field by field. It never quotes a value, which may be a secret.
type problems []error

// unless adds a problem with a field, unless ok is true.
func (p *problems) unless(ok bool, field, problem string) {
	if !ok {
		*p = append(*p, fmt.Errorf("%s: %s", field, problem))
	}
}

func (p *problems) oneOf(field, value string, choices ...string) {
	p.unless(slices.Contains(choices, value), field, "must be one of "+strings.Join(choices, ", "))
}

// Validate names each field that breaks the registry's rules, or that could hold a secret.
func (s Server) Validate() error {
	var p problems
	p.unless(validName(s.Name), "name",
		"must be like com.example/tickets: a namespace, one slash and a name, 200 characters at most")
	p.unless(s.Description != "" && utf8.RuneCountInString(s.Description) <= 100, "description",
		"must have 1 to 100 characters")
	p.unless(utf8.RuneCountInString(s.Title) <= 100, "title", "must have 100 characters at most")
	p.version("version", s.Version)
	p.optionalURL("$schema", s.Schema)
	p.optionalURL("websiteUrl", s.WebsiteURL)
	if s.Repository != (Repository{}) {
		p.url("repository.url", s.Repository.URL)
		p.unless(s.Repository.Source != "", "repository.source", "is required")
	}
	for i, icon := range s.Icons {
		field := fmt.Sprintf("icons[%d].src", i)
		p.url(field, icon.Src)
		p.unless(strings.HasPrefix(icon.Src, "https://") && len(icon.Src) <= 255, field,
			"must use https:// and have 255 characters at most")
	}
	for i, pkg := range s.Packages {
		p.pkg(fmt.Sprintf("packages[%d]", i), pkg)
	}
	for i, remote := range s.Remotes {
		field := fmt.Sprintf("remotes[%d]", i)
		p.oneOf(field+".type", remote.Type, streamable, sse)
		p.url(field+".url", remote.URL)
		p.keyValues(field+".headers", remote.Headers)
		p.variables(field, remote.Variables, credentialsIn(remote.URL))
	}
	p.noSecretAnywhere(s)
	return errors.Join(p...)
}

func (p *problems) version(field, version string) {
	p.unless(version != "" && len(version) <= 255 && version != Latest && !versionRange.MatchString(version),
		field, `must be an exact version, not a range or "latest"`)
}

func (p *problems) optionalURL(field, address string) {
	if address != "" {
		p.url(field, address)
	}
}

func (p *problems) url(field, address string) {
	// Replace each variable with a digit, which is valid in every part of a URL, even the port.
	u, err := url.Parse(braced.ReplaceAllString(address, "0"))
	if err != nil || (u.Scheme != "https" && u.Scheme != "http") || u.Host == "" {
		p.unless(false, field, "must be an address that starts with https:// or http://")
		return
	}
	p.unless(u.User == nil, field, "must have no user name or password")
	p.unless(onlyVariables(credentialsIn(address)), field,
		"has what could be a secret in its query; use a {variable} with isSecret")
}

func (p *problems) pkg(field string, pkg Package) {
	p.oneOf(field+".registryType", pkg.RegistryType, "npm", "pypi", "oci", "nuget", "mcpb")
	p.unless(plainWord(pkg.Identifier), field+".identifier",
		"is required, and can neither start with - nor hold a space")
	if strings.Contains(pkg.Identifier, "://") {
		p.url(field+".identifier", pkg.Identifier)
	}
	if pkg.Version != "" {
		p.version(field+".version", pkg.Version)
	}
	p.optionalURL(field+".registryBaseUrl", pkg.RegistryBaseURL)
	if pkg.FileSHA256 != "" || pkg.RegistryType == "mcpb" {
		p.unless(sha256Hex.MatchString(pkg.FileSHA256), field+".fileSha256",
			"must be 64 lower-case hexadecimal digits")
	}
	p.oneOf(field+".transport.type", pkg.Transport.Type, stdio, streamable, sse)
	if pkg.Transport.URL != "" || pkg.Transport.Type == streamable || pkg.Transport.Type == sse {
		p.url(field+".transport.url", pkg.Transport.URL)
	}
	p.keyValues(field+".transport.headers", pkg.Transport.Headers)
	p.keyValues(field+".environmentVariables", pkg.EnvironmentVariables)
	p.arguments(field+".runtimeArguments", pkg.RuntimeArguments)
	p.arguments(field+".packageArguments", pkg.PackageArguments)
}

func plainWord(text string) bool {
	return text != "" && text[0] != '-' && !strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' })
}

func (p *problems) keyValues(field string, pairs []KeyValue) {
	for i, pair := range pairs {
		field := fmt.Sprintf("%s[%d]", field, i)
		p.unless(plainWord(pair.Name), field+".name", "is required, and can hold no space")
		p.input(field, pair.Input, keyLike(pair.Name))
	}
}

func (p *problems) arguments(field string, arguments []Argument) {
	afterSecretFlag := false
	for i, argument := range arguments {
		field := fmt.Sprintf("%s[%d]", field, i)
		p.oneOf(field+".type", argument.Type, positional, named)
		p.unless(argument.Type != named || argument.Name != "", field+".name", "is required")
		p.unless(argument.Type != positional || argument.Value != "" || argument.ValueHint != "", field,
			"needs a value or a valueHint")
		p.input(field, argument.Input,
			keyLike(argument.Name) || keyLike(argument.ValueHint) || (afterSecretFlag && argument.Type == positional))
		afterSecretFlag = strings.HasPrefix(argument.Value, "-") && !strings.Contains(argument.Value, "=") &&
			keyLike(argument.Value)
	}
}
