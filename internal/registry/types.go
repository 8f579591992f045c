// Package registry reads and serves version 0.1 of the MCP registry API.
package registry

import (
	"encoding/json"
	"errors"
	"time"
)

var (
	// ErrNotFound means that the registry has no such server or version.
	ErrNotFound = errors.New("the registry has no such server")
	// ErrUnpublished makes Handler answer 404.
	ErrUnpublished = errors.New("the catalogue is not published")
)

// The values of Official.Status.
const (
	Active     = "active"
	Deprecated = "deprecated"
	Deleted    = "deleted"
)

// Latest is the version that means a server's newest version.
const Latest = "latest"

const serversPath = "/v0.1/servers"

// Item is one version of a server, with what the registry knows about it.
type Item struct {
	Server Server `json:"server"`
	Meta   Meta   `json:"_meta"`
}

// Meta is the registry's own data on an item.
type Meta struct {
	Official Official `json:"io.modelcontextprotocol.registry/official"`
}

// Official is an item's status and dates. Handler fills in Status and IsLatest if they are unset.
type Official struct {
	Status      string    `json:"status,omitempty"`
	PublishedAt time.Time `json:"publishedAt,omitzero"`
	UpdatedAt   time.Time `json:"updatedAt,omitzero"`
	IsLatest    bool      `json:"isLatest"`
}

// Server is a server.json.
type Server struct {
	Schema      string                     `json:"$schema,omitempty"`
	Name        string                     `json:"name"`
	Title       string                     `json:"title,omitempty"`
	Description string                     `json:"description"`
	Version     string                     `json:"version"`
	WebsiteURL  string                     `json:"websiteUrl,omitempty"`
	Repository  Repository                 `json:"repository,omitzero"`
	Icons       []Icon                     `json:"icons,omitempty"`
	Packages    []Package                  `json:"packages,omitempty"`
	Remotes     []Remote                   `json:"remotes,omitempty"`
	Meta        map[string]json.RawMessage `json:"_meta,omitempty"`
}

// Repository is where a server's source is.
type Repository struct {
	URL       string `json:"url"`
	Source    string `json:"source"`
	ID        string `json:"id,omitempty"`
	Subfolder string `json:"subfolder,omitempty"`
}

// Icon is a picture for a server.
type Icon struct {
	Src      string   `json:"src"`
	MIMEType string   `json:"mimeType,omitempty"`
	Sizes    []string `json:"sizes,omitempty"`
	Theme    string   `json:"theme,omitempty"`
}

// Package is a way to run a server locally.
type Package struct {
	RegistryType         string     `json:"registryType"`
	RegistryBaseURL      string     `json:"registryBaseUrl,omitempty"`
	Identifier           string     `json:"identifier"`
	Version              string     `json:"version,omitempty"`
	FileSHA256           string     `json:"fileSha256,omitempty"`
	RuntimeHint          string     `json:"runtimeHint,omitempty"`
	Transport            Transport  `json:"transport"`
	RuntimeArguments     []Argument `json:"runtimeArguments,omitempty"`
	PackageArguments     []Argument `json:"packageArguments,omitempty"`
	EnvironmentVariables []KeyValue `json:"environmentVariables,omitempty"`
}

// Transport is how to speak to a server: stdio, streamable-http or sse.
type Transport struct {
	Type    string     `json:"type"`
	URL     string     `json:"url,omitempty"`
	Headers []KeyValue `json:"headers,omitempty"`
}

// Remote is a hosted server. Its URL may name its variables in braces.
type Remote struct {
	Type      string           `json:"type"`
	URL       string           `json:"url"`
	Headers   []KeyValue       `json:"headers,omitempty"`
	Variables map[string]Input `json:"variables,omitempty"`
}

// Input is a value that is fixed, or that the user supplies. Value may name its variables in braces.
type Input struct {
	Description string           `json:"description,omitempty"`
	IsRequired  bool             `json:"isRequired,omitempty"`
	IsSecret    bool             `json:"isSecret,omitempty"`
	Format      string           `json:"format,omitempty"`
	Value       string           `json:"value,omitempty"`
	Default     string           `json:"default,omitempty"`
	Placeholder string           `json:"placeholder,omitempty"`
	Choices     []string         `json:"choices,omitempty"`
	Variables   map[string]Input `json:"variables,omitempty"`
}

// KeyValue is a header or an environment variable.
type KeyValue struct {
	Name string `json:"name"`
	Input
}

// Argument is a positional or a named argument of a command.
type Argument struct {
	Type       string `json:"type"`
	Name       string `json:"name,omitempty"`
	ValueHint  string `json:"valueHint,omitempty"`
	IsRepeated bool   `json:"isRepeated,omitempty"`
	Input
}

type page struct {
	Servers  []Item `json:"servers"`
	Metadata struct {
		Count      int    `json:"count"`
		NextCursor string `json:"nextCursor,omitempty"`
	} `json:"metadata"`
}
